import { z } from 'zod';

import { checkpointedSchema } from '../agent/facts.js';
import { must } from '../collections.js';
import { gradedSchema } from '../prevention/findings.js';
import type { PlanExcerpt } from '../records/excerpt.js';
import type { PlanRecord } from '../records/plan.js';
import { planConfigSchema } from '../settings/plan-config.js';
import { isAgent, workerName, workerSchema, type WorkerSettings } from '../settings/workers.js';
import { changeSchema, type Leaf } from '../work.js';
import { provisionsSchema } from './parcels.js';

/** A prompt shows the changes of this many of the leaves that its own needs. */
export const MAX_SHOWN_NEEDS = 8;

/** What all jobs of a plan have in common. A node is told once, and again whenever it changes. */
export const briefSchema = z.object({
  goal: z.string(),
  /** Whose VM its commands get. */
  owner: z.string().optional(),
  config: planConfigSchema,
  ownWorkers: z.array(workerSchema),
  provisions: provisionsSchema,
});
export type Brief = z.infer<typeof briefSchema>;

/** What one job needs to know of the plan's history. */
export const backgroundSchema = z.object({
  origin: z.object({ ref: z.string(), base: z.string() }).nullable(),
  needs: z.array(z.object({ id: z.string(), title: z.string(), change: changeSchema })),
  findings: z.array(
    gradedSchema.extend({
      id: z.string(),
      subplan_id: z.string().nullable(),
      false_positive: z.boolean(),
    }),
  ),
  checkpoint: checkpointedSchema
    .extend({ agesFromMs: z.number(), hasFailed: z.boolean() })
    .nullable(),
});
export type Background = z.infer<typeof backgroundSchema>;

export const NO_BACKGROUND: Background = {
  origin: null,
  needs: [],
  findings: [],
  checkpoint: null,
};

/** Only an agent is shown what became of other leaves. */
export function backgroundOf(
  { origin, tree, findings, agents }: PlanRecord,
  attempt: { leaf: Leaf; worker: WorkerSettings } | null,
): Background {
  if (!attempt) return { ...NO_BACKGROUND, origin };
  const { leaf, worker } = attempt;
  const needs = (isAgent(worker) ? leaf.needs : []).flatMap((id) => {
    const { change } = tree.record(id);
    return change ? { id, title: tree.leaf(id).title, change } : [];
  });
  return {
    origin,
    needs: needs.slice(0, MAX_SHOWN_NEEDS),
    findings: findings.on.get(leaf.id) ?? [],
    checkpoint: agents.checkpoints.get(leaf.id) ?? null,
  };
}

/** The plan as a job on a node sees it. */
export function excerptFrom(
  id: string,
  { goal, owner, config, ownWorkers }: Brief,
  { origin, needs, findings, checkpoint }: Background,
  leafId: string | null,
): PlanExcerpt {
  const needed = new Map(needs.map((need) => [need.id, need]));
  return {
    id,
    goal,
    owner,
    origin,
    status: { config },
    tree: {
      ownWorkers: new Map(ownWorkers.map((worker) => [workerName(worker), worker])),
      leaf: (other) => must(needed.get(other), `leaf ${other}`),
      record: (other) => needed.get(other) ?? { change: null },
    },
    findings: { on: new Map([[leafId, findings]]) },
    agents: { checkpoints: new Map(checkpoint ? [[must(leafId), checkpoint]] : []) },
  };
}
