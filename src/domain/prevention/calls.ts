import { posix } from 'node:path';

import type { Footprint } from '../paths.js';
import type { PlanConfig } from '../settings/plan-config.js';
import type { Operation, Settings } from '../settings/schema.js';
import { coversTool } from '../tools.js';
import { listSome } from '../wording.js';
import { HOPELESS, MENDABLE } from './escalation.js';
import type { Suspicion } from './findings.js';

// Layer 2: what is asked of a call before it runs, and of what it has done.

/** What a tool does to a file in every case. Of the others, it is known only afterwards. */
const OPERATIONS = new Map<string, Operation>([
  ['file_edit', 'modify'],
  ['file_delete', 'delete'],
]);

export function objection(
  rule: string,
  message: string,
  stage: Suspicion['stage'] = 'call',
): Suspicion {
  return { layer: 2, rule, stage, message, confidence: MENDABLE };
}

export function forPerson(message: string, stage: Suspicion['stage']): Suspicion {
  return { layer: 2, rule: 'human_approval_required', stage, message, confidence: HOPELESS };
}

/** What the action and the strategy have against any call of this tool by a leaf's agent. */
export function objectionsToTool(
  { action, settings }: PlanConfig,
  tool: string,
  isReadOnly: boolean,
): Suspicion[] {
  const { tools, operations }: Partial<Settings['strategy']> = settings.prevention.calls
    ? settings.strategy
    : {};
  const operation = OPERATIONS.get(tool);
  return [
    action?.read_only &&
      !isReadOnly &&
      objection('read_only', `The action is read-only, and ${tool} is not.`),
    tools?.every((name) => !coversTool(name, tool)) &&
      objection('tool', `${tool} is not among the strategy's tools: ${tools.join(', ')}.`),
    operation &&
      operations?.includes(operation) === false &&
      objection('operation', `The strategy does not ${operation} files.`),
  ].filter((found) => typeof found === 'object');
}

/** What work has done to the files so far. */
export interface Effects extends Footprint {
  created: readonly string[];
  /** Those of an agent's work. What the user's own commands write is not limited. */
  sizes: readonly { path: string; bytes: number }[] | null;
}

/** Each is a rule, and a clause that follows "the worker". */
export function sideEffectsOf(
  { action, settings }: PlanConfig,
  effects: Effects,
): [rule: string, clause: string][] {
  const { written, deleted, created, links, sizes } = effects;
  if (action?.read_only)
    return [['read_only', `changed ${listSome(written)}, and the action is read-only`]];
  const { calls, max_file_mb } = settings.prevention;
  if (!calls) return [];
  const isNew = new Set(created);
  const done: Record<Operation, readonly string[]> = {
    create: created,
    modify: written.filter((path) => !isNew.has(path) && !deleted.has(path)),
    delete: [...deleted],
  };
  const unmeant = Object.entries(done).filter(
    ([operation]) => settings.strategy.operations?.includes(operation as Operation) === false,
  );
  const large = sizes?.filter(({ bytes }) => bytes > max_file_mb * 2 ** 20) ?? [];
  const leadsOut = ([path, target]: [string, string]): boolean =>
    posix.isAbsolute(target) || /^\.\.(\/|$)/.test(posix.join(posix.dirname(path), target));
  const found: [string, string, readonly string[]][] = [
    ...unmeant.map(([operation, paths]): [string, string, readonly string[]] => [
      'operation',
      `may not ${operation} files (strategy.operations), and did`,
      paths,
    ]),
    [
      'file_size',
      `wrote over ${max_file_mb} MB (prevention.max_file_mb)`,
      large.map(({ path }) => path),
    ],
    [
      'side_effect',
      'made links that lead out of the repository',
      sizes ? [...links].filter(leadsOut).map(([path]) => path) : [],
    ],
  ];
  return found.flatMap(([rule, clause, paths]) =>
    paths.length > 0 ? [[rule, `${clause}: ${listSome(paths)}`]] : [],
  );
}
