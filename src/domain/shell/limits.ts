/** What Linux allows in one argument, and so in the script of `sh -c`. */
export const MAX_LINE_CHARS = 128 * 1024;
export const MAX_COMMANDS = 1000;
/** Compound commands, substitutions, wrappers and nested scripts, one inside another. */
export const MAX_NESTING_LEVELS = 32;
/** The parser takes seconds over thousands of `$(` or `<<`, so they are counted before it runs. */
export const MAX_OPENERS = 250;
export const MAX_BRACE_WORDS = 1000;
/** Variables, functions and nested scripts can make a short line stand for a long one. */
export const MAX_EXPANDED_CHARS = 8 * MAX_LINE_CHARS;

/** Ends the reading of a line. Its message becomes the line's doubt. */
export class PastLimit extends Error {}
