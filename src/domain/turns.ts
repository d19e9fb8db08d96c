import type { Settings } from './settings/schema.js';
import { isAgent, type WorkerSettings } from './settings/workers.js';
import type { Leaf } from './work.js';

/** It does nothing: a person's change is in the workspace already. */
const BY_HAND: WorkerSettings = { kind: 'command', run: ': by hand' };

/**
 * The worker of each attempt that a leaf may have. A step that was taken out of the settings does
 * nothing, and the plan's commands could make no use of what a repair is told.
 */
export function turnsOf(leaf: Leaf, { steps, workers }: Settings): WorkerSettings[] {
  const { step, repair, by_hand, workers: own } = leaf;
  if (by_hand) return [BY_HAND];
  if (step && !own) return [{ kind: 'command', run: steps[step] ?? ':' }];
  const turns: WorkerSettings[] = [];
  for (const worker of own ?? workers) {
    if (isAgent(worker)) turns.push(...Array<WorkerSettings>(worker.attempts).fill(worker));
    else if (own || !repair) turns.push(worker);
  }
  return turns;
}

/** The settings, with the workers of single leaves among the plan's own. */
export function withAllWorkers(
  settings: Settings,
  { ownWorkers }: { ownWorkers: ReadonlyMap<string, WorkerSettings> },
): Settings {
  return { ...settings, workers: [...settings.workers, ...ownWorkers.values()] };
}
