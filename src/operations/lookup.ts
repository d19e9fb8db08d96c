import { isVisibleTo } from '../domain/access/caller.js';
import { must } from '../domain/collections.js';
import type { Decision } from '../domain/decisions/decision.js';
import type { DecisionLog } from '../domain/decisions/log.js';
import { resolveId } from '../domain/ids.js';
import { Problem } from '../domain/problem.js';
import type { Cause } from '../domain/records/causes.js';
import type { PlanRecord } from '../domain/records/plan.js';
import type { SessionRecord } from '../domain/records/session.js';
import type { Tree } from '../domain/records/tree.js';
import type { PlanReport } from '../domain/views/report.js';
import type { Leaf } from '../domain/work.js';
import type { StreamKind, Streams } from '../services/journal/journal.js';
import type { ReadingContext } from './context.js';

/** Newest first. Another user's plan or session is to a caller as one that does not exist. */
export async function visible<Kind extends StreamKind>(
  { services, caller }: ReadingContext,
  kind: Kind,
  prefix?: string,
): Promise<Streams[Kind]['summary'][]> {
  const all = await services.journal.summaries(kind, prefix);
  return all.filter((summary) => isVisibleTo(caller, summary));
}

/** Whether the caller has sent this request before, and it made this. */
export async function wasMade(
  context: ReadingContext,
  kind: StreamKind,
  id: string,
): Promise<boolean> {
  return context.caller?.request !== undefined && (await visible(context, kind, id)).length > 0;
}

async function find<Kind extends StreamKind>(
  context: ReadingContext,
  kind: Kind,
  prefix: string,
  hint: string,
): Promise<Streams[Kind]['summary']> {
  const matches = await visible(context, kind, prefix.toLowerCase());
  const ids = matches.map(({ id }) => id);
  resolveId(prefix, ids, { noun: kind, hint });
  return must(matches[0]);
}

export function findPlan(context: ReadingContext, prefix: string): Promise<PlanReport> {
  return find(context, 'plan', prefix, 'List them: agents plan list');
}

export function findSession(context: ReadingContext, prefix: string): Promise<SessionRecord> {
  return find(context, 'session', prefix, 'List them: agents session list --all');
}

/** The subplan that `name` stands for: one of its files, its title, or a prefix of its id. */
export function findSubplan({ id, tree }: PlanRecord, name: string): string {
  if (tree.subplans.has(name)) return name;
  const hint = `Give a subplan's id or one of its files. They are listed by: agents plan tree ${id}`;
  // The ids of a leaf's parts and fixes start with its own.
  const ids = [...tree.subplans.keys()].filter((other) => !/[-+]/.test(other) || /[-+]/.test(name));
  return byPath(tree, name) ?? resolveId(name, ids, { noun: 'subplan', hint });
}

/** Undefined for a name that does not stand for a cause of failure. */
export function findCause({ id, tree }: PlanRecord, name: string): Cause | undefined {
  const cause = tree.causes.find(name);
  if (cause || !/^cause-[\da-f]{6}$/i.test(name)) return cause;
  const hint = `Those that stand are listed by: agents plan show ${id}`;
  throw new Problem('not_found', `No leaf of plan ${id} now fails by ${name}.`, hint);
}

/** The leaves under a subplan, or those that failed by a cause. */
export function findLeaves(record: PlanRecord, name: string): Leaf[] {
  const { tree } = record;
  const cause = findCause(record, name);
  if (cause) return [...cause.leaves].map((id) => tree.leaf(id));
  return tree.leavesUnder(findSubplan(record, name));
}

/** The decision with this id, or else the one that a subplan or a file now stands under. */
export function findDecision(record: PlanRecord, log: DecisionLog, name: string): Decision {
  const named = log.find(name);
  if (named) return named;
  try {
    return log.decisionOn(findSubplan(record, name));
  } catch (error) {
    if (!(error instanceof Problem) || error.code !== 'not_found') throw error;
    const message = `Plan ${record.id} has no decision, subplan or file "${name}".`;
    throw new Problem(
      'not_found',
      message,
      `Paths start at the top of the repository. The rest is listed by: agents plan decisions ${record.id}`,
    );
  }
}

function byPath(tree: Tree, name: string): string | undefined {
  const path = name.replace(/^\.\//, '');
  const isTitled = ({ title }: { title: string }): boolean =>
    title === path || title === `${path}/`;
  const found =
    [...tree.subplans.values()].find(isTitled) ??
    tree.leaves.find(({ files }) => files.includes(path)) ??
    tree.leaves.find(({ products }) => products.some(({ outputs }) => outputs.includes(path)));
  return found?.id;
}
