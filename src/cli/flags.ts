import { Problem } from '../domain/problem.js';
import { parseAssignment } from '../domain/settings/assignments.js';
import { KINDS } from '../domain/settings/invariants.js';
import { layerOf } from '../domain/settings/keys.js';
import { mergeLayers } from '../domain/settings/layers.js';
import type { Layer } from '../domain/settings/schema.js';
import type { ExecuteOptions, PlanOptions } from '../index.js';

// What the options come to once commander has parsed them, and what the runtime is told of that.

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
