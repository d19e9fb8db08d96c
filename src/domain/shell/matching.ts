import { messageOf, Problem } from '../problem.js';
import { expandBraces } from './braces.js';
import { quoted, type Command } from './command.js';
import { readLine, type ShellLine } from './line.js';
import { patternOf, type CommandTest } from './pattern.js';

/** One way to meet a rule. */
export interface Form {
  /** The rule's own commands. */
  readonly models: readonly Command[];
  /** The commands of the line that stand for the last of them. */
  readonly find: (line: ShellLine) => Command[];
}

/** Throws a `Problem` for a rule that cannot be read. */
export function commandMatcher(rule: string): (line: ShellLine) => boolean {
  const forms = formsOf(rule);
  return (line) => forms.some(({ find }) => find(line).length > 0);
}

/** A rule has one form, or one for each choice in its braces: `git {push,rebase}`. */
export function formsOf(rule: string): Form[] {
  let choices: string[];
  try {
    choices = expandBraces(rule);
  } catch (error) {
    throw unreadable(rule, messageOf(error));
  }
  return choices.map((choice) => formOf(commandsOf(choice)));
}

/** The commands of a rule or of an entry in an allow list. */
export function commandsOf(rule: string): readonly Command[] {
  const { commands, flaw } = readLine(rule);
  if (flaw) throw unreadable(rule, flaw);
  if (commands.length === 0) throw unreadable(rule, 'it names no command');
  const isVariable = ({ program, args }: Command): boolean =>
    /^$|[$`]/.test(program) || args.some(({ origin }) => origin === 'variable');
  if (commands.some(isVariable)) throw unreadable(rule, 'a part of it is computed');
  return commands;
}

function unreadable(rule: string, why: string): Problem {
  return new Problem(
    'bad_input',
    `The command rule ${quoted(rule)} cannot be read: ${why}.`,
    'Write it as a shell command with no variables, such as "git push --force" or "curl | sh".',
  );
}

interface Step {
  readonly test: CommandTest;
  /** The earlier steps that must run this one, and that must feed it. */
  readonly runner: number;
  readonly feeders: readonly number[];
}

function formOf(models: readonly Command[]): Form {
  const steps = models.map((model): Step => ({
    test: patternOf(model),
    runner: model.via ? models.indexOf(model.via) : -1,
    feeders: model.input?.from.map((feeder) => models.indexOf(feeder)) ?? [],
  }));
  const find = ({ commands }: ShellLine): Command[] => {
    const found: Set<Command>[] = [];
    let matches: Command[] = [];
    for (const { test, runner, feeders } of steps) {
      matches = commands.filter(
        (command) =>
          test(command) &&
          isRunBy(command, found[runner]) &&
          feeders.every((feeder) => isFedBy(command, found[feeder])),
      );
      if (matches.length === 0) break;
      found.push(new Set(matches));
    }
    return matches;
  };
  return { models, find };
}

function isRunBy({ via }: Command, runners: Set<Command> | undefined): boolean {
  return !runners || (via !== null && (runners.has(via) || isRunBy(via, runners)));
}

/** Through a pipe, or as the script that it runs: `sh -c "$(curl …)"` is `curl … | sh`. */
function isFedBy({ input, code }: Command, feeders: Set<Command> | undefined): boolean {
  return [input, code].some((arg) => arg?.from.some((source) => feeders?.has(source)));
}
