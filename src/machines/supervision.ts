import { must } from '../domain/collections.js';
import type { LeafRecord } from '../domain/records/leaf.js';
import type { Verdict } from '../domain/work.js';
import { action } from './effects.js';

/** What travels from the plan to a leaf. `path` runs from the receiver's child to the leaf. */
export type Downward =
  | { type: 'ADMIT'; path: string[] }
  | { type: 'VERDICT'; path: string[]; verdict: Verdict }
  /** The `spared` leaves first finish the attempt that they are at. */
  | { type: 'STOP'; cancel: boolean; spared?: string[] };

/** What travels from a leaf to the plan. `path` runs from the sender to the leaf. */
export type Upward =
  | { type: 'SUBMITTED'; path: string[] }
  /** `parts` are the new leaves of one that has split itself. */
  | { type: 'RESTED'; path: string[]; record: LeafRecord; parts?: string[] };

/**
 * For each live child, how many leaves were admitted under it and have not rested. The parent
 * counts them itself, so a child is never stopped with an admission on its way to it.
 */
export type LiveChildren = Readonly<Record<string, number>>;

export const supervisionEffects = {
  spawnChild: action<{ id: string }>(),
  stopChild: action<{ id: string }>(),
  tellChild: action<{ id: string; event: Downward }>(),
};

export type SupervisionStep =
  | { type: 'spawnChild'; params: { id: string } }
  | { type: 'stopChild'; params: { id: string } }
  | { type: 'tellChild'; params: { id: string; event: Downward } };

/** How a plan or a group answers an event that passes through it. */
export function supervise(
  live: LiveChildren,
  event: Downward | Extract<Upward, { type: 'RESTED' }>,
): { live: LiveChildren; steps: SupervisionStep[] } {
  if (event.type === 'STOP') {
    const steps = Object.keys(live).map((id) => tell(id, event));
    return { live, steps };
  }
  const id = must(event.path[0]);
  const { [id]: leaves = 0, ...others } = live;
  if (event.type === 'RESTED') {
    return leaves > 1
      ? { live: { ...others, [id]: leaves - 1 }, steps: [] }
      : { live: others, steps: [{ type: 'stopChild', params: { id } }] };
  }
  const passOn = tell(id, { ...event, path: event.path.slice(1) });
  if (event.type === 'VERDICT') return { live, steps: [passOn] };
  const spawn: SupervisionStep[] = leaves === 0 ? [{ type: 'spawnChild', params: { id } }] : [];
  return { live: { ...others, [id]: leaves + 1 }, steps: [...spawn, passOn] };
}

function tell(id: string, event: Downward): SupervisionStep {
  return { type: 'tellChild', params: { id, event } };
}
