import { must, pushTo } from '../collections.js';
import { allowance, type Allowance } from './allowance.js';
import { isComputed, quoted, type Command } from './command.js';
import { HAS_DRY_RUN, KINDS, type Conditional, type Kind } from './destructive.js';
import type { ShellLine } from './line.js';
import { formsOf, type Form } from './matching.js';

export interface Interception {
  /** The name of a kind in `KINDS`, or `unclear` for a line with a doubt. */
  readonly rule: string;
  /** For the agent, so that it can plan again. */
  readonly reason: string;
}

interface Check extends Pick<Conditional, 'saying' | 'whenRun'> {
  readonly kind: Kind;
  readonly form: Form;
  readonly unless: readonly Form[];
}

/** Throws a `Problem` for an entry of `allow` that cannot be read. */
export function interceptor(allow: readonly string[]): (line: ShellLine) => Interception | null {
  const isAllowed = allowance(allow);
  return (line) => {
    const harms = harmsIn(line, isAllowed);
    for (const command of line.commands) {
      const kind = harms.get(command);
      if (!kind) continue;
      return { rule: kind.name, reason: `${shown(command)} ${kind.harm}. ${kind.instead}` };
    }
    const doubt = line.flaw ?? line.commands.find((one) => one.doubt && !isAllowed(one))?.doubt;
    if (!doubt) return null;
    return {
      rule: 'unclear',
      reason: `This line cannot be checked, because ${doubt}. Write it as plain commands, with each program and script spelled out.`,
    };
  };
}

function harmsIn(line: ShellLine, isAllowed: Allowance): Map<Command, Kind> {
  const harms = new Map<Command, Kind>();
  for (const { kind, form, unless, saying, whenRun } of checksFor(line)) {
    const found = form.find(line);
    if (found.length === 0) continue;
    const excused = new Set(unless.flatMap(({ find }) => find(line)));
    const runs = whenRun ? runOutputs(line, isAllowed) : null;
    for (const command of found) {
      const isHarmless = excused.has(command) || onlyShows(command, form);
      if (harms.has(command) || (isHarmless && !restsOnGuess(command))) continue;
      if (saying && !says(command, saying)) continue;
      if (runs ? runs.has(command) : !isAllowed(command, !!saying)) harms.set(command, kind);
    }
  }
  return harms;
}

/** The commands whose output is run as a program. */
function runOutputs({ commands }: ShellLine, isAllowed: Allowance): Set<Command> {
  return new Set(commands.flatMap((one) => (one.code && !isAllowed(one) ? one.code.from : [])));
}

/** The guessed value of a variable may accuse a command, but never excuse it. */
function restsOnGuess({ args }: Command): boolean {
  return args.some((arg, at) => isComputed(arg) && (at === 0 || arg.text.startsWith('-')));
}

/** A dry run, or a request for help. Neither stops a redirection. */
function onlyShows({ flags, operands, args }: Command, { models }: Form): boolean {
  const model = must(models.at(-1));
  if (model.writes.length > 0) return false;
  if (flags.length === 1 && /^--?help$/.test(args.at(-1)?.text ?? '')) {
    return operands.length <= model.operands.length;
  }
  const dry = flags.findLast(({ name }) => name === 'dry-run' || name.startsWith('no-dry'));
  if (dry?.name !== 'dry-run' || !HAS_DRY_RUN.has(model.program)) return false;
  const isOff = operands.some(({ text }) => text === 'false');
  return !isOff && /^(true|client|server)$/.test(dry.value?.text ?? 'true');
}

function says({ flags, operands, input }: Command, words: RegExp): boolean {
  return [...operands, ...flags.map(({ value }) => value), input].some(
    (arg) => arg && words.test(arg.text.replace(/'[^'\n]*'/g, "''")),
  );
}

function shown({ program, args, writes }: Command): string {
  const targets = writes.map((path) => `> ${path}`);
  return quoted([program, ...args.map(({ text }) => text), ...targets].join(' '));
}

const ANY_PROGRAM = '*';
let checksByProgram: Map<string, Check[]> | undefined;

/** Only the rules for the programs in the line are tried. */
function checksFor({ commands }: ShellLine): Check[] {
  const byProgram = (checksByProgram ??= compile());
  const programs = new Set<string>();
  for (const { program, writes } of commands) {
    programs.add(must(program.split('.', 1)[0]));
    if (writes.some((path) => path !== '/dev/null' && path.includes('dev')))
      programs.add(ANY_PROGRAM);
  }
  return [...programs].flatMap((program) => byProgram.get(program) ?? []);
}

function compile(): Map<string, Check[]> {
  const checks = new Map<string, Check[]>();
  for (const kind of KINDS) {
    for (const rule of kind.rules) {
      const { command, ...conditions }: Conditional =
        typeof rule === 'string' ? { command: rule } : rule;
      const unless = conditions.unless?.flatMap(formsOf) ?? [];
      for (const form of formsOf(command)) {
        const { program, writes } = must(form.models[0]);
        pushTo(checks, writes.length > 0 ? ANY_PROGRAM : program, {
          ...conditions,
          kind,
          form,
          unless,
        });
      }
    }
  }
  return checks;
}
