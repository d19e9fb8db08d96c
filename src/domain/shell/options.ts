import { must } from '../collections.js';
import { flagOf, type Arg, type Flag } from './command.js';
import { optionIn, optionTableOf, type OptionTable } from './option-table.js';
import type { Program } from './programs.js';

/** A command's arguments, sorted out. */
export interface Reading {
  /** The entry of the program, or of the subcommand that was chosen. */
  program: Program;
  flags: Flag[];
  operands: Arg[];
  /** What a wrapper runs, or what an interpreter hands on: its script and that one's arguments. */
  rest: Arg[];
  /** A word was taken for an operand that may be the value of an unknown option. */
  isUnsure: boolean;
}

/** With `greedy`, an unknown option takes the next word as its value. */
export function readOptions(name: string, args: readonly Arg[], greedy = false): Reading {
  let table = optionTableOf(name);
  const flags: Flag[] = [];
  const operands: Arg[] = [];
  let own = 0;
  let mayBeSubcommand = true;
  let hasEnded = false;
  let isUnsure = false;
  let unknown: string | undefined;
  let at = 0;
  for (; at < args.length; at++) {
    const arg = must(args[at]);
    const after = unknown;
    unknown = undefined;
    if (!hasEnded && arg.text === '--') {
      hasEnded = true;
    } else if (!hasEnded && isOption(arg.text, table.program)) {
      const outcome = readOption(arg, args[at + 1], table, flags);
      if (outcome === 'took next') at++;
      if (outcome === 'unknown') unknown = flags.at(-1)?.name;
      if (table.program.interprets && flagOf({ flags }, 'module')) hasEnded = true;
    } else if (mayBeSubcommand && table.subcommands.has(arg.text)) {
      table = must(table.subcommands.get(arg.text));
      operands.push(arg);
      own = 0;
    } else if (after === undefined || !greedy) {
      const { runs, interprets, skips = 0 } = table.program;
      isUnsure ||= after !== undefined;
      if ((runs ?? interprets) && own++ >= skips) break;
      operands.push(after === undefined ? arg : { ...arg, after });
      mayBeSubcommand &&= after !== undefined || arg.text.startsWith('+');
    }
  }
  return { program: table.program, flags, operands, rest: args.slice(at), isUnsure };
}

function isOption(text: string, { interprets, runs }: Program): boolean {
  if (text === '-') return runs !== undefined;
  return text.startsWith('-') || (interprets === 'shell' && /^\+[a-z]/i.test(text));
}

type Outcome = 'done' | 'took next' | 'unknown';

/** Adds to `flags` those that one word spells. */
function readOption(arg: Arg, next: Arg | undefined, table: OptionTable, flags: Flag[]): Outcome {
  const { text } = arg;
  const isLong = text.startsWith('--');
  if (isLong || table.program.wordOptions) {
    const equals = text.indexOf('=');
    const spelling = text.slice(isLong ? 2 : 1, equals < 0 ? undefined : equals);
    const option = optionIn(table, spelling, isLong);
    const takesNext = equals < 0 && option?.takesValue;
    const value = equals < 0 ? null : { ...arg, text: text.slice(equals + 1) };
    for (const name of option?.names ?? [spelling]) {
      flags.push({ name, value: takesNext ? (next ?? null) : value });
    }
    if (takesNext) return 'took next';
    return option || value ? 'done' : 'unknown';
  }
  let outcome: Outcome = 'done';
  for (let at = 1; at < text.length; at++) {
    const letter = text.charAt(at);
    const option = optionIn(table, letter, false);
    const isLast = at === text.length - 1;
    const hasValue = option?.takesValue ?? (!isLast && /[^a-z\d]/i.test(text.charAt(at + 1)));
    const value = isLast ? (next ?? null) : { ...arg, text: text.slice(at + 1).replace(/^=/, '') };
    for (const name of option?.names ?? [letter]) {
      flags.push({ name, value: hasValue ? value : null });
    }
    if (hasValue) return isLast ? 'took next' : 'done';
    outcome = option || /\d/.test(letter) ? 'done' : 'unknown';
  }
  return outcome;
}

/** The operands that may be the subcommand: the first, and the next while each may be a value. */
export function leadingOperands(operands: readonly Arg[]): readonly Arg[] {
  const sure = operands.findIndex(
    ({ after, text }) => after === undefined && !/^\+\w\w/.test(text),
  );
  return sure < 0 ? operands : operands.slice(0, sure + 1);
}
