import { InvalidArgumentError, Option } from 'commander';

import { checkRights, RIGHTS, type Right } from '../domain/access/caller.js';
import { Problem } from '../domain/problem.js';
import { parseAssignment } from '../domain/settings/assignments.js';
import { KINDS } from '../domain/settings/invariants.js';
import { layerOf } from '../domain/settings/keys.js';
import { mergeLayers } from '../domain/settings/layers.js';
import type { Layer } from '../domain/settings/schema.js';
import type { ExecuteOptions, PlanOptions } from '../index.js';

export interface SettingFlags {
  files?: string[];
  exclude?: string[];
  select?: string;
  tasks?: string;
  output?: string[];
  protect?: string[];
  doneWhen?: string;
  before?: string;
  fixup?: string;
  after?: string;
  /** `--command`, `--model` and `--agent` all add to it, so that it keeps their order. */
  workers?: Layer[];
  check?: string[];
  validate?: string[];
  final?: string[];
  invariant?: string[];
  parallel?: number;
  keepGoing?: true;
  branch?: string;
  split?: true;
  set?: string[];
}

export interface PlanFlags extends SettingFlags {
  action?: string;
  profile?: string;
  resource?: string;
  session?: string;
}

export interface HostFlags {
  apply?: boolean;
  ready?: true;
  pilot?: number;
  detach?: true;
}

export const repeatable = (flags: string, description: string): Option =>
  new Option(flags, `${description}; may repeat`).argParser((value, earlier?: string[]) => [
    ...(earlier ?? []),
    value,
  ]);

class WorkerOption extends Option {
  constructor(flags: string, description: string, kind: string) {
    super(flags, `${description}; may repeat, tried in order`);
    const key = kind === 'command' ? 'run' : kind;
    this.argParser((value, earlier?: Layer[]) => [...(earlier ?? []), { kind, [key]: value }]);
  }

  override attributeName(): string {
    return 'workers';
  }
}

export function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,15}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`It has to be a whole number from ${least} up.`);
  };
}

export function allowOption(whom: string): Option {
  return new Option('--allow <rights>', `rights for ${whom}: ${RIGHTS.join(', ')}`).argParser(
    (text, earlier?: Right[]) => [
      ...(earlier ?? []),
      ...checkRights(text.split(',').map((name) => name.trim())),
    ],
  );
}

const branch = new Option('--branch <name>', 'apply to this branch, which is made if it is new');
const split = new Option('--split', 'apply as a new branch for each top-level group');

export const options = {
  branch,
  split,
  scope: [
    repeatable('--files <glob>', 'the files to work on, from the top of the repository'),
    repeatable('--exclude <glob>', 'files to leave out'),
    new Option('--select <cmd>', 'a command that prints the files to work on'),
    new Option('--tasks <file>', 'a list of the leaves, in JSON Lines or TOML'),
    repeatable('--output <pattern>', 'what each leaf may also write, such as {dir}/{stem}.ts'),
  ],
  /** These can also change once the tree is built. */
  work: [
    repeatable('--protect <glob>', 'paths that no worker may change'),
    new WorkerOption(
      '--command <cmd>',
      'a worker, with {file} or {files} for its paths',
      'command',
    ),
    new WorkerOption(
      '--model <name>',
      'a worker: anthropic/…, openai/… or one of [models]',
      'model',
    ),
    new WorkerOption(
      '--agent <name>',
      'a worker: claude, codex, gemini, opencode or one of [agents]',
      'agent',
    ),
    new Option('--done-when <cmd>', "each leaf's goal: a file that meets it is skipped"),
    new Option('--before <cmd>', 'a step that runs once, before any leaf'),
    new Option('--fixup <cmd>', 'a step that runs on each batch, before it is validated'),
    new Option('--after <cmd>', 'a step that runs once, when every leaf is done'),
    repeatable('--check <cmd>', 'a validation of each leaf; with {files}, of many at once'),
    repeatable('--validate <cmd>', 'a validation of each batch that is merged'),
    repeatable('--final <cmd>', 'a validation of the whole result'),
    repeatable(
      '--invariant <rule>',
      'a rule in words, or forbid=REGEX, forbid_code=PATTERN, forbid_paths=GLOB or check=CMD',
    ),
    new Option('--parallel <n>', 'how many leaves run at once').argParser(wholeNumber(1)),
    new Option('--keep-going', 'go on after a leaf fails, and apply what passes'),
    branch,
    split,
    repeatable('--set <key=value>', 'any setting of `agents config show`'),
  ],
  action: new Option('--action <name>', 'start from a stored action'),
  profile: new Option(
    '--profile <name>',
    'when to ask: manual, semi-auto, auto, supervised, adaptive, or your own',
  ),
  resource: new Option('--resource <name>', 'a named repository, in place of the current one'),
  session: new Option('--session <id>', 'the session that owns the plan'),
  noApply: new Option('--no-apply', 'stop when the result is ready; `plan apply` goes on'),
  pilot: new Option('--pilot <n>', 'run n varied leaves, then wait for `plan resume`').argParser(
    wholeNumber(1),
  ),
  detach: new Option('--detach', 'go on in the background'),
};

export const planOptions = [
  ...options.scope,
  ...options.work,
  ...[options.action, options.profile, options.resource, options.session],
];

/** The plan-level settings that the flags stand for. */
export function settingsOf(flags: SettingFlags): Layer {
  const stages = { leaf: flags.check, merge: flags.validate, final: flags.final };
  const validations = Object.entries(stages).flatMap(([when, runs = []]) =>
    runs.map((run) => ({ run, when })),
  );
  const values = {
    'scope.include': flags.files,
    'scope.exclude': flags.exclude,
    'scope.select': flags.select,
    'scope.tasks': flags.tasks,
    'scope.outputs': flags.output,
    'scope.protect': flags.protect,
    'scope.done_when': flags.doneWhen,
    'steps.before': flags.before,
    'steps.fixup': flags.fixup,
    'steps.after': flags.after,
    'execution.max_parallel_subplans': flags.parallel,
    'execution.fail_fast': flags.keepGoing && false,
    'apply.branch': flags.branch,
    'apply.split': flags.split && 'group',
    workers: flags.workers,
    invariants: flags.invariant?.map(invariantOf),
    validations: validations.length > 0 ? validations : undefined,
  };
  return [
    ...Object.entries(values).flatMap(([key, value]) =>
      value === undefined ? [] : [layerOf(key, value)],
    ),
    ...(flags.set ?? []).map((text) => parseAssignment(...splitAssignment(text))),
  ].reduce((lower, upper) => mergeLayers(lower, upper), {});
}

/** The flags, as the options of a runtime operation. Each takes the ones that it knows. */
export function optionsOf(flags: PlanFlags & HostFlags): PlanOptions & ExecuteOptions {
  const { action, profile, resource, session, apply, pilot, detach } = flags;
  return { action, profile, resource, session, apply, pilot, detach, settings: settingsOf(flags) };
}

/** Its name is what was typed. */
function invariantOf(rule: string): Layer {
  const kind = KINDS.find((key) => rule.startsWith(`${key}=`));
  const value = rule.slice(rule.indexOf('=') + 1);
  return kind
    ? { name: rule, [kind]: kind === 'forbid_paths' ? [value] : value }
    : { name: rule, text: rule };
}

function splitAssignment(text: string): [key: string, value: string] {
  const at = text.indexOf('=');
  if (at > 0) return [text.slice(0, at).trim(), text.slice(at + 1).trim()];
  const hint = 'Write KEY=VALUE, as in --set scope.order=dependencies';
  throw new Problem('bad_input', `--set cannot read "${text}".`, hint);
}
