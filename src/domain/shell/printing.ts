import { joined, madeFrom, outputOf, type Arg, type Command } from './command.js';

/** What a command prints, where its words show it: `echo`, `printf`, or `cat` of its input. */
export function printedBy(command: Command): Arg | null {
  const { program, args, input } = command;
  if (program === 'cat') return args.length === 0 ? input : null;
  if (program !== 'echo' && program !== 'printf') return null;
  const start = args.findIndex(({ text }) => !/^-([neE]+|-)$/.test(text));
  const words = start < 0 ? [] : args.slice(start);
  const text = program === 'echo' ? joined(words).text : formatted(words);
  // Shells differ on escapes, and only the simplest formats are followed here.
  const isSure = !(program === 'echo' ? /\\/ : /%|\\(?!n)/).test(joined(words).text);
  const isExact = isSure && !words.some(({ isGlob }) => isGlob);
  return madeFrom(isExact ? words : [...words, outputOf([command])], text.replaceAll('\\n', '\n'));
}

function formatted([format, ...values]: readonly Arg[]): string {
  let used = 0;
  const text = format?.text.replace(/%[sb]/g, () => values[used++]?.text ?? '') ?? '';
  return text + joined(values.slice(used), '\n').text;
}
