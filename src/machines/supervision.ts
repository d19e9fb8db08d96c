import { must, unique } from '../domain/collections.js';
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
 * A child's id, once for each leaf that was admitted under it and has not rested. The parent counts
 * them itself, so a child is never stopped with an admission on its way to it. It is no object of
 * counts, because V8 would make a new class for each new key.
 */
export type LiveChildren = readonly string[];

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
    const steps = unique(live).map((id) => tell(id, event));
    return { live, steps };
  }
  const id = must(event.path[0]);
  if (event.type === 'RESTED') {
    const others = live.toSpliced(live.indexOf(id), 1);
    return { live: others, steps: others.includes(id) ? [] : [{ type: 'stopChild', params: { id } }] };
  }
  const passOn = tell(id, { ...event, path: event.path.slice(1) });
  if (event.type === 'VERDICT') return { live, steps: [passOn] };
  const spawn: SupervisionStep[] = live.includes(id) ? [] : [{ type: 'spawnChild', params: { id } }];
  return { live: [...live, id], steps: [...spawn, passOn] };
}

function tell(id: string, event: Downward): SupervisionStep {
  return { type: 'tellChild', params: { id, event } };
}
