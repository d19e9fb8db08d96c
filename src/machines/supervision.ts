import { groupBy, must, unique } from '../domain/collections.js';
import type { LeafRecord } from '../domain/records/leaf.js';
import type { Verdict } from '../domain/work.js';
import { action } from './effects.js';

/** What travels from the plan to its leaves. A path runs from the receiver's child to the leaf. */
export type Downward =
  | { type: 'ADMIT'; paths: string[][] }
  | { type: 'VERDICT'; path: string[]; verdict: Verdict }
  /** The `spared` leaves first finish the attempt that they are at. */
  | { type: 'STOP'; cancel: boolean; spared?: string[] };

export interface Rest {
  path: string[];
  record: LeafRecord;
  /** The new leaves of one that has split itself. */
  parts?: string[];
}

/** Leaves that come to rest together share the way up, and those that take their slots the way down. */
export interface Rested {
  type: 'RESTED';
  rests: Rest[];
}

/** What travels from leaves to the plan. A path runs from the sender to the leaf. */
export type Upward = { type: 'SUBMITTED'; path: string[] } | Rested;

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

interface Supervised {
  live: LiveChildren;
  steps: SupervisionStep[];
}

/** How a plan or a group answers an event that passes through it. */
export function supervise(live: LiveChildren, event: Downward | Rested): Supervised {
  if (event.type === 'STOP') {
    const steps = unique(live).map((id) => tell(id, event));
    return { live, steps };
  }
  if (event.type === 'VERDICT')
    return { live, steps: [tell(childOn(event.path), { ...event, path: event.path.slice(1) })] };
  return event.type === 'ADMIT' ? admit(live, event.paths) : release(live, event.rests);
}

function admit(live: LiveChildren, paths: readonly string[][]): Supervised {
  const steps: SupervisionStep[] = [];
  for (const [id, own] of groupBy(paths, childOn)) {
    if (!live.includes(id)) steps.push({ type: 'spawnChild', params: { id } });
    steps.push(tell(id, { type: 'ADMIT', paths: own.map((path) => path.slice(1)) }));
  }
  return { live: live.concat(paths.map(childOn)), steps };
}

function release(before: LiveChildren, rests: readonly Rest[]): Supervised {
  const live = [...before];
  const steps: SupervisionStep[] = [];
  for (const { path } of rests) {
    const id = childOn(path);
    live.splice(live.indexOf(id), 1);
    if (!live.includes(id)) steps.push({ type: 'stopChild', params: { id } });
  }
  return { live, steps };
}

function childOn(path: readonly string[]): string {
  return must(path[0]);
}

function tell(id: string, event: Downward): SupervisionStep {
  return { type: 'tellChild', params: { id, event } };
}
