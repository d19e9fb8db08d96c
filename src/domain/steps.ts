import type { PlanRecord } from './records/plan.js';
import type { Settings, WorkerSettings } from './settings/schema.js';
import { stepSchema, type Leaf, type Step } from './work.js';

/** The steps that the plan's settings name and its tree lacks. A follow-up runs only those left to it. */
export function missingSteps({ status, tree, follows }: PlanRecord): Step[] {
  const { steps } = status.config.settings;
  return (follows?.steps ?? stepSchema.options).filter(
    (step) => steps[step] !== undefined && !tree.subplans.has(step),
  );
}

/** The workers that a leaf tries in turn. A step that was taken out of the settings does nothing. */
export function workersOf({ step }: Leaf, { steps, workers }: Settings): WorkerSettings[] {
  return step ? [{ kind: 'command', run: steps[step] ?? ':' }] : workers;
}
