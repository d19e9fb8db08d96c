import { estimateFor } from '../../actors/effects/estimating.js';
import { findPrecedents } from '../../actors/effects/foresight.js';
import { buildTree } from '../../actors/effects/strategize.js';
import { PlanWriter } from '../../actors/plan-writer.js';
import type { Estimate } from '../../domain/agent/estimate.js';
import { shortfalls } from '../../domain/gate/forecast.js';
import { newId } from '../../domain/ids.js';
import { predict, warningsOnStrategy } from '../../domain/prediction/prediction.js';
import { foldPlan, nextEntry, type PlanRecord } from '../../domain/records/plan.js';
import { checkCoherent } from '../../domain/settings/coherence.js';
import { strategistOf } from '../../domain/settings/plan-config.js';
import { treeOf, type TreeNode } from '../../domain/views/tree.js';
import { NO_FENCE } from '../../services/journal/journal.js';
import type { Context } from '../context.js';
import { draft, unsaved, type PlanOptions } from './creation.js';

export interface Preview extends TreeNode {
  warnings: string[];
  /** Null for a plan with no model, and for one whose scope the strategist has yet to choose. */
  estimate: Estimate | null;
}

const NO_STRATEGIST =
  'A dry run calls no model, so this is not the tree that the strategist will choose. ' +
  'For an estimate, give --files. To see its tree and run no leaf: agents plan create, then agents plan start.';

/** The tree that a plan would have. No worker, model or validation runs, and nothing is stored. */
export async function dryRun(
  context: Context,
  goal: string,
  options: PlanOptions = {},
): Promise<Preview> {
  const { services } = context;
  const { start } = await draft(context, goal, options);
  const { root } = await services.openRepository(start.repository ?? context.cwd);
  const record = unsaved({ ...start, repository: root });
  checkCoherent(start.config.settings);
  const notices = await foldTree(context, record);
  if (strategistOf(start.config))
    return { ...treeOf(record), warnings: [NO_STRATEGIST], estimate: null };
  const estimate = await estimateFor(services, record);
  const precedents = await findPrecedents(services, record);
  const findings = [
    ...record.findings.all.values(),
    ...warningsOnStrategy(precedents),
    ...predict(record, precedents).warnings.map(({ suspicion }) => suspicion),
  ];
  const warnings = [
    ...notices,
    ...findings.map(({ message }) => message),
    ...shortfalls(record, estimate),
  ];
  return { ...treeOf(record), warnings, estimate };
}

/** Gives the record the tree that goes by rule, and stores nothing. Resolves to its warnings. */
export async function foldTree({ services, host }: Context, record: PlanRecord): Promise<string[]> {
  // Under another id, its workspaces are none of those that a host of the plan has.
  const writer = new PlanWriter(services.journal, { ...record, id: newId() }, NO_FENCE);
  const facts = await host.atRest(writer, (shop) => buildTree(shop, new AbortController().signal));
  for (const fact of facts) foldPlan(record, nextEntry(record, fact));
  return facts.flatMap(({ type, data }) => (type === 'NOTICE' ? data.message : [])).slice(1);
}
