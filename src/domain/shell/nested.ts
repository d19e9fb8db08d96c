import {
  flagOf,
  isComputed,
  joined,
  madeFrom,
  outputOf,
  written,
  type Arg,
  type Command,
} from './command.js';
import { readOptions, type Reading } from './options.js';

/** Something that a command runs in its turn. */
export type Nested = (
  | { readonly words: readonly Arg[] }
  | { readonly script: Arg; readonly parameters?: readonly Arg[] }
  /** A program in another language. */
  | { readonly foreign: Arg }
) & { readonly elsewhere?: boolean };

type Unwrap = (command: Command, reading: Reading) => Nested[];

const SPECIAL = new Map<string, Unwrap>([
  ['find', unwrapFind],
  ['xargs', unwrapXargs],
  ['parallel', unwrapParallel],
  ['env', unwrapEnv],
  ['command', (command, reading) => (flagOf(command, 'describe') ? [] : unwrap(command, reading))],
  [
    'trap',
    ({ operands: [script, signal] }) => (script && signal ? [{ script, elsewhere: true }] : []),
  ],
]);

export function nestedIn(command: Command, reading: Reading): Nested[] {
  const { program, args } = command;
  const find = SPECIAL.get(program) ?? (reading.program.interprets ? interpret : unwrap);
  const nested = find(command, reading);
  if (!reading.isUnsure || !reading.program.runs) return nested;
  const other = readOptions(program, args, true);
  return other.rest.length > 0 ? [...nested, ...find(command, other)] : nested;
}

function unwrap({ input }: Command, { program, flags, rest }: Reading): Nested[] {
  const { runs, elsewhere, startsShell } = program;
  const nested: Nested[] = [];
  for (const { name, value } of flags) {
    if (name === 'script' && value) nested.push({ script: value, elsewhere });
  }
  if (rest.length > 0) {
    nested.push(
      runs === 'script' ? { script: joined(rest), elsewhere } : { words: rest, elsewhere },
    );
  }
  const isBare = startsShell && input && nested.length === 0;
  return isBare ? [{ words: [written('sh')], elsewhere }] : nested;
}

const STANDARD_INPUT = /^(-|\/dev\/stdin|\/(dev|proc\/self)\/fd\/\d+)$/;

function interpret(command: Command, { program, rest }: Reading): Nested[] {
  const [first, ...others] = rest;
  const isShell = program.interprets === 'shell';
  if (isShell && flagOf(command, 'c')) return first ? [{ script: first, parameters: others }] : [];
  const module = flagOf(command, 'module')?.value;
  if (module) return [{ words: [module, ...rest] }];
  const readsInput = !first || STANDARD_INPUT.test(first.text) || (isShell && flagOf(command, 's'));
  const piped = first?.text.startsWith('<(') ? { ...first, text: '' } : null;
  const code = flagOf(command, 'text')?.value ?? (readsInput ? command.input : piped);
  if (!code) return [];
  return [isShell ? { script: code, parameters: [written('sh'), ...rest] } : { foreign: code }];
}

/** `-S` splits its value into more arguments for `env` itself. */
function unwrapEnv(command: Command, reading: Reading): Nested[] {
  const line = flagOf(command, 'split-string')?.value;
  if (!line) return unwrap(command, reading);
  const script = madeFrom([line], `env ${line.text.replaceAll('\\_', ' ')} "$@"`);
  return [{ script, parameters: [written('env'), ...reading.rest] }];
}

function unwrapFind(find: Command): Nested[] {
  const nested: { words: Arg[]; elsewhere: boolean }[] = [];
  let words: Arg[] | null = null;
  for (const arg of find.args) {
    if (!words) {
      if (!/^-(exec|ok)(dir)?$/.test(arg.text)) continue;
      words = [];
      nested.push({ words, elsewhere: arg.text.endsWith('dir') });
    } else if (arg.text === ';' || (arg.text === '+' && words.at(-1)?.text === '{}')) {
      words = null;
    } else {
      words.push(arg.text.includes('{}') ? madeFrom([arg, outputOf([find])], arg.text) : arg);
    }
  }
  return nested;
}

function unwrapXargs(xargs: Command, { rest }: Reading): Nested[] {
  if (rest.length === 0) return [];
  const input = madeFrom([xargs.input ?? written(''), outputOf([xargs])], xargs.input?.text ?? '');
  const replace = flagOf(xargs, 'I') ?? flagOf(xargs, 'J') ?? flagOf(xargs, 'replace');
  if (!replace) {
    const items = input.text.trim().split(/\s+/);
    return [{ words: [...rest, ...items.map((text) => ({ ...input, text }))] }];
  }
  const mark = replace.value?.text ?? '{}';
  const item = input.text.trim().split('\n', 1)[0] || mark;
  const fill = (arg: Arg): Arg =>
    arg.text.includes(mark)
      ? madeFrom(
          [arg, input],
          arg.text.replace(mark, () => item),
        )
      : arg;
  return [{ words: rest.map(fill) }];
}

/** With no command before `:::`, the items are themselves the commands. */
function unwrapParallel(parallel: Command, { rest }: Reading): Nested[] {
  const end = rest.findIndex(({ text }) => text.startsWith(':::'));
  const [words, items] = end < 0 ? [rest, []] : [rest.slice(0, end), rest.slice(end + 1)];
  if (words.length === 0) {
    return [...items, ...(parallel.input ? [parallel.input] : [])].map((script) => ({ script }));
  }
  const script = joined(words);
  const text = isComputed(script) ? script.text : `${script.text} "$@"`;
  const parameters = [written('sh'), ...items, outputOf([parallel])];
  return [{ script: { ...script, text }, parameters }];
}
