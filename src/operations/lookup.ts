import { resolveId } from '../domain/ids.js';
import type { Tree } from '../domain/records/tree.js';
import type { SessionRecord } from '../domain/records/session.js';
import type { PlanRecord } from '../domain/records/plan.js';
import type { PlanReport } from '../domain/views/report.js';
import type { StreamKind, Streams } from '../services/journal/journal.js';
import { must } from '../domain/collections.js';
import type { Context } from './context.js';

async function find<Kind extends StreamKind>(
  { services }: Context,
  kind: Kind,
  prefix: string,
  hint: string,
): Promise<Streams[Kind]['summary']> {
  const matches = await services.journal.summaries(kind, prefix.toLowerCase());
  const ids = matches.map(({ id }) => id);
  resolveId(prefix, ids, { noun: kind, hint });
  return must(matches[0]);
}

export function findPlan(context: Context, prefix: string): Promise<PlanReport> {
  return find(context, 'plan', prefix, 'List them: agents plan list');
}

export function findSession(context: Context, prefix: string): Promise<SessionRecord> {
  return find(context, 'session', prefix, 'List them: agents session list --all');
}

/** The subplan that `name` stands for: one of its files, its title, or a prefix of its id. */
export function findSubplan({ id, tree }: PlanRecord, name: string): string {
  const hint = `Give a subplan's id or one of its files. They are listed by: agents plan tree ${id}`;
  return (
    byPath(tree, name) ?? resolveId(name, [...tree.subplans.keys()], { noun: 'subplan', hint })
  );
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
