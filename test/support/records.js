import { foldPlan, newPlanRecord } from '#dist/domain/records/plan.js';
import { resolvePlanConfig } from '#dist/domain/settings/plan-config.js';

export const fact = (type, data = {}, subplan_id) => ({
  type,
  data,
  ...(subplan_id && { subplan_id }),
});

export const FAILURE = { kind: 'worker', message: 'it failed', excerpt: '', log: null };
export const CHANGE = {
  base: 'base',
  commit: 'change',
  subjects: [],
  outputs: [],
  writes: 1,
  skipped: 0,
  deletions: [],
};

export const leaf = (id, more) => ({
  ...{ kind: 'leaf', id, parent: null, title: id, files: [id] },
  ...{ products: [], group: '.', task: null, step: null },
  ...{ needs: [], weight: 1, risky: false, unbounded: false },
  ...more,
});

export const configOf = (options = {}, hold = false) =>
  resolvePlanConfig(
    { options, action: null, chosen_profile: null, hold },
    { levels: [], profiles: [] },
    null,
  );

export const created = (config = configOf()) =>
  fact('PLAN_CREATED', { goal: 'goal', session_id: 's', repository: '/r', config, follows: null });

export const strategy = (subplans) => [
  fact('SUBPLANS_ADDED', { subplans }),
  fact('STRATEGIZE_COMPLETE', { base: 'base', ref: 'refs/heads/main' }),
];

export function fold(record, ...facts) {
  for (const next of facts) foldPlan(record, { seq: record.seq + 1, timeMs: 0, fact: next });
  return record;
}

export const recordOf = (config, ...facts) =>
  fold(newPlanRecord('plan', { seq: 1, timeMs: 0, fact: created(config) }), ...facts);

export const merged = (head, ...leaves) =>
  fact('CHANGES_MERGED', { head, leaves, fixed: false, green: [] });
