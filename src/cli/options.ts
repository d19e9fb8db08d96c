import { InvalidArgumentError, Option } from 'commander';

import { checkRights, RIGHTS, type Right } from '../domain/access/caller.js';
import type { Layer } from '../domain/settings/schema.js';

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
  options.action,
  options.profile,
  options.resource,
  options.session,
];
