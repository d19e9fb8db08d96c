import { unapplied, type PlanRecord } from '../records/plan.js';
import type { Settings } from '../settings/schema.js';
import { stepSchema, type Step } from '../work.js';

/** The steps that the plan's settings name and its tree lacks. A follow-up runs only those left to it. */
export function missingSteps({ status, tree, follows }: PlanRecord): Step[] {
  const { steps } = status.config.settings;
  return (follows?.steps ?? stepSchema.options).filter(
    (step) => steps[step] !== undefined && !tree.subplans.has(step),
  );
}

/** The steps that have to run again under `settings`, when these leaves do. What is applied stays. */
export function outdatedSteps(
  record: PlanRecord,
  settings: Settings,
  reopened: readonly string[],
): Step[] {
  const { tree, status } = record;
  const merged = new Set(unapplied(record));
  const hasRun = (step: Step): boolean =>
    tree.subplans.has(step) &&
    tree.record(step).started &&
    (tree.record(step).status !== 'changed' || merged.has(step));
  const differs = (step: Step): boolean =>
    settings.steps[step] !== status.config.settings.steps[step];
  const isAfterOutdated = differs('before') || reopened.length > 0;
  return stepSchema.options.filter(
    (step) => hasRun(step) && (differs(step) || (step === 'after' && isAfterOutdated)),
  );
}
