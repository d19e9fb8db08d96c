/** One argument, without its quotes. */
export interface Arg {
  /** For a computed argument, the best guess, or else its source text. */
  readonly text: string;
  /** Anything but `written` is computed: from the output of commands, or from a variable. */
  readonly origin: 'written' | 'output' | 'variable';
  /** The commands whose output went into it. */
  readonly from: readonly Command[];
  /** It has a wildcard outside quotes. */
  readonly isGlob?: boolean;
  /** The unknown option just before it, whose value it may be. */
  readonly after?: string;
}

/** An option under its usual name, without dashes. */
export interface Flag {
  readonly name: string;
  readonly value: Arg | null;
}

/** A simple command. A wrapper has only its own options and operands: what it runs is another. */
export interface Command {
  /** The name without its folder. A redirection on its own has `:`. */
  readonly program: string;
  /** Every word after the name, as written. */
  readonly args: readonly Arg[];
  readonly flags: readonly Flag[];
  readonly operands: readonly Arg[];
  /** The wrapper, shell or function call that runs it. */
  readonly via: Command | null;
  /** Its standard input, when that is a pipe or a here-document. */
  readonly input: Arg | null;
  /** The targets of its output redirections. */
  readonly writes: readonly string[];
  /** Where it runs, from the line's starting folder, or null if the text does not tell. */
  directory: string | null;
  /** The input or argument that it runs as a program, if any. */
  code: Arg | null;
  /** Why nobody can tell what it runs. */
  doubt: string | null;
}

export function written(text: string): Arg {
  return { text, origin: 'written', from: [] };
}

/** An argument or input that `from` will print, and that the text does not show. */
export function outputOf(from: readonly Command[]): Arg {
  return { text: '', origin: 'output', from };
}

export function isComputed({ origin }: Arg): boolean {
  return origin !== 'written';
}

/** `text`, which is as certain as the least certain of the `parts` that it was made from. */
export function madeFrom(parts: readonly Arg[], text: string): Arg {
  if (!parts.some(isComputed)) return written(text);
  const origin = parts.some((part) => part.origin === 'variable') ? 'variable' : 'output';
  return { text, origin, from: [...new Set(parts.flatMap(({ from }) => from))] };
}

export function joined(args: readonly Arg[], separator = ' '): Arg {
  return madeFrom(args, args.map(({ text }) => text).join(separator));
}

export function flagOf({ flags }: Pick<Command, 'flags'>, name: string): Flag | undefined {
  return flags.findLast((flag) => flag.name === name);
}

const MAX_QUOTED_CHARS = 120;

/** Some of a line, short enough for a message. */
export function quoted(text: string): string {
  const shown = text.length > MAX_QUOTED_CHARS ? `${text.slice(0, MAX_QUOTED_CHARS)}…` : text;
  return `\`${shown.replace(/\s+/g, ' ').trim()}\``;
}
