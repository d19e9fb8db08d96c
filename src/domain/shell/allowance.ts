import { isComputed, type Arg, type Command, type Flag } from './command.js';
import { commandsOf } from './matching.js';
import { pathFrom, tidy } from './paths.js';

/** These change what is printed, and not what is done. */
const IDLE_FLAGS = new Set(['verbose', 'quiet', 'silent']);

/** `obeysInput` says that the command takes its orders from its input, as a database client does. */
export type Allowance = (command: Command, obeysInput?: boolean) => boolean;

/** Whether a command is one that `entries` name, in any spelling, and does no more. */
export function allowance(entries: readonly string[]): Allowance {
  const models = entries.flatMap(commandsOf);
  return (command, obeysInput = false) =>
    models.some((model) => isSame(model, command) && isFedAlike(model, command, obeysInput));
}

function isSame(model: Command, command: Command): boolean {
  return (
    hasSameWords(model, command) &&
    isSamePlace(model, command) &&
    command.writes.every((path) => !isDevice(path) || model.writes.includes(path)) &&
    pairwise(model.args.filter(isComputed), command.args.filter(isComputed), hasSameSource)
  );
}

function hasSameWords(model: Command, command: Command): boolean {
  const within = (flags: readonly Flag[]) => (flag: Flag) =>
    IDLE_FLAGS.has(flag.name) ||
    flags.some(({ name, value }) => name === flag.name && value?.text === flag.value?.text);
  return (
    model.program === command.program &&
    command.flags.every(within(model.flags)) &&
    // Leaving out `--force` does less. Leaving out any other option may do more.
    model.flags.filter(({ name }) => name !== 'force').every(within(command.flags)) &&
    pairwise(model.operands, command.operands, isSameOperand)
  );
}

function isSameOperand(model: Arg, operand: Arg): boolean {
  const spelled = ({ text }: Arg): string => text && tidy(pathFrom(null, text));
  return (
    spelled(model) === spelled(operand) &&
    model.after === operand.after &&
    (model.isGlob === true || !operand.isGlob)
  );
}

/** Where the text does not tell the folder, only the same wrapper leads to the same one. */
function isSamePlace(model: Command, command: Command): boolean {
  if (model.directory !== null && command.directory !== null) {
    return tidy(model.directory) === tidy(command.directory);
  }
  const { via, directory } = command;
  return model.directory === directory && !!model.via && !!via && isSame(model.via, via);
}

function isDevice(path: string): boolean {
  return /(^|\/)dev\/(?!null$|std(out|err)$)/.test(tidy(path));
}

function hasSameSource(model: Arg, arg: Arg): boolean {
  return (
    model.origin === arg.origin && model.text === arg.text && pairwise(model.from, arg.from, isSame)
  );
}

/** Input counts where the entry names it, and where it says what the command is to do. */
function isFedAlike(model: Command, { input, code, args }: Command, obeysInput: boolean): boolean {
  if (model.input) return input !== null && hasSameSource(model.input, input);
  return !input || !(obeysInput || code === input || args.some(({ text }) => text === '-'));
}

function pairwise<T>(a: readonly T[], b: readonly T[], same: (a: T, b: T) => boolean): boolean {
  return a.length === b.length && a.every((one, at) => same(one, b[at] as T));
}
