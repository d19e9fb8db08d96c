import { posix } from 'node:path';

import { isComputed, type Arg, type Command, type Flag } from './command.js';
import { optionTableOf } from './option-table.js';
import { leadingOperands } from './options.js';
import { pathFrom, tidy } from './paths.js';
import { wildcard } from './wildcards.js';

export type CommandTest = (command: Command) => boolean;

/** Whether a command has the program, options, operands and redirections of `model`, and any more. */
export function patternOf(model: Command): CommandTest {
  const tests = [
    programTest(model),
    ...model.flags.map((flag) => flagTest(flag, model.program)),
    operandsTest(model),
    ...model.writes.map(writeTest),
  ];
  return (command) => tests.every((test) => test(command));
}

function programTest({ program, input, writes }: Command): CommandTest {
  if (program === ':' && writes.length > 0) return () => true;
  // Whoever denies `curl | sh` does not mean to let `curl | bash` through.
  if (input && isShell(program)) {
    return (command) => isShell(command.program) || command.program === 'eval';
  }
  const matches = wildcard(program);
  return (command) => matches(command.program) || command.program.startsWith(`${program}.`);
}

function isShell(program: string): boolean {
  return optionTableOf(program).program.interprets === 'shell';
}

const MIN_ABBREVIATION_CHARS = 3;

function flagTest({ name, value }: Flag, program: string): CommandTest {
  const mayBeShortened = !optionTableOf(program).program.wordOptions;
  const isNamed = (flag: Flag): boolean =>
    flag.name === name ||
    (mayBeShortened && flag.name.length >= MIN_ABBREVIATION_CHARS && isShortFor(flag.name, name));
  if (!value) return ({ flags }) => flags.some(isNamed);
  const matches = wordTest(value.text);
  return ({ flags, operands, directory }) =>
    flags.some((flag) => isNamed(flag) && flag.value && matches(flag.value.text, directory)) ||
    operands.some(({ after, text }) => after === name && matches(text, directory));
}

/** `--force` is an option of its own beside `--force-with-lease`, and no abbreviation of it. */
function isShortFor(short: string, name: string): boolean {
  return name.startsWith(short) && name.charAt(short.length) !== '-';
}

/** The operands must come in order, and a subcommand must be the subcommand. */
function operandsTest(model: Command): CommandTest {
  const { leads = 0 } = optionTableOf(model.program).program;
  const wanted = model.operands
    .filter((operand) => !isComputed(operand) && !/^[;+]$|^\{\}$/.test(operand.text))
    .map(({ text, after }) => ({ after, matches: wordTest(text) }));
  return ({ operands, flags, directory }) => {
    let at = 0;
    for (const [index, { after, matches }] of wanted.entries()) {
      const fits = (arg: Arg | null): boolean => arg !== null && matches(arg.text, directory);
      if (after && flags.some(({ name, value }) => name === after && fits(value))) continue;
      const rest = operands.slice(at);
      const found = (index < leads ? leadingOperands(rest) : rest).findIndex(fits);
      if (found < 0) return false;
      at += found + 1;
    }
    return true;
  };
}

function writeTest(target: string): CommandTest {
  const matches = wordTest(target);
  return ({ writes }) => writes.some((path) => matches(path, null));
}

/** A word matches as it stands, or as a path. All that is in a folder counts as the folder. */
function wordTest(pattern: string): (text: string, directory: string | null) => boolean {
  const matches = wildcard(pattern);
  const matchesPath = wildcard(resolved(null, pattern));
  return (text, directory) => {
    if (matches(text)) return true;
    if (!directory && !/[/$~]/.test(text)) return matchesPath(text);
    const path = resolved(directory, text);
    return matchesPath(path) || (path.endsWith('/*') && matchesPath(tidy(path.slice(0, -1))));
  };
}

/** No system opens a longer path, and normalising one takes the square of its length. */
const MAX_PATH_CHARS = 4096;

function resolved(directory: string | null, text: string): string {
  const path = pathFrom(directory, text);
  return tidy(path.includes('..') && path.length <= MAX_PATH_CHARS ? posix.normalize(path) : path);
}
