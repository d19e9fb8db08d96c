import type { Moment, Reel } from '../../domain/chronicle/reel.js';
import { must } from '../../domain/collections.js';
import { STANDING_NAMES, type Standing } from '../../domain/views/standings.js';

/** What the plan's time is spent on. */
export const USES = {
  strategize: 'Strategize',
  baseline: 'Baseline',
  workers: 'Workers',
  queue: 'Merge queue alone',
  final: 'Final checks',
  apply: 'Apply',
  other: 'Starting and stopping',
} as const;
export type Use = keyof typeof USES;

export interface Span {
  fromMs: number;
  toMs: number;
}

/** The time for which a leaf held a slot, and what it was afterwards. */
export interface Stint extends Span {
  node: number;
  end: Standing;
}

export interface Timeline {
  /** They follow each other with no gap. */
  uses: (Span & { use: Use })[];
  slots: Stint[][];
  /** How many changes waited for the merge queue, from each time on. */
  depths: [clockMs: number, changes: number][];
  /** Where the plan was at rest, and its clock stood still. */
  rests: { clockMs: number; lastedMs: number }[];
}

export function timelineOf(reel: Reel): Timeline {
  const { slots, depths, busy } = sweep(reel);
  return { uses: usesOf(reel, busy), slots, depths, rests: restsOf(reel.moments) };
}

/** Slots have no identity, so each attempt is drawn in the first that is free. */
function sweep({
  marks,
  clockMs: endMs,
}: Reel): Pick<Timeline, 'slots' | 'depths'> & { busy: Span[] } {
  const [slots, depths, busy]: [Stint[][], Timeline['depths'], Span[]] = [[], [[0, 0]], []];
  const [running, merging] = [new Map<number, Stint>(), new Set<number>()];
  for (const [, clockMs, node, code] of marks) {
    const standing = STANDING_NAMES[code] ?? 'cancelled';
    const stint = running.get(node);
    if (stint) {
      Object.assign(stint, { toMs: clockMs, end: standing });
      running.delete(node);
      if (running.size === 0) must(busy.at(-1)).toMs = clockMs;
    } else if (standing === 'running') {
      const started = { node, fromMs: clockMs, toMs: endMs, end: standing };
      const free = slots.find((slot) => slot.at(-1)?.end !== 'running');
      if (free) free.push(started);
      else slots.push([started]);
      if (running.set(node, started).size === 1) busy.push({ fromMs: clockMs, toMs: endMs });
    }
    if (standing === 'merging' ? merging.add(node) : merging.delete(node))
      depths.push([clockMs, merging.size]);
  }
  return { slots, depths, busy };
}

function useOf({ state }: Moment): Use {
  const [, phase, step] = state.split('.');
  if (phase === 'strategize' || phase === 'apply') return phase;
  if (phase !== 'execute') return 'other';
  if (step === 'running') return 'queue';
  return step === 'baseline' || step === 'clearing' ? 'baseline' : 'final';
}

/** While any worker runs, the time is the workers'. Otherwise it is that of the plan's state. */
function usesOf({ moments, clockMs: endMs }: Reel, busy: readonly Span[]): Timeline['uses'] {
  const cuts = [
    ...moments.map((moment) => ({ atMs: moment.clockMs, use: useOf(moment), workers: 0 })),
    ...busy.flatMap(({ fromMs, toMs }) => [
      { atMs: fromMs, use: undefined, workers: 1 },
      { atMs: toMs, use: undefined, workers: -1 },
    ]),
  ].sort((a, b) => a.atMs - b.atMs);
  let [use, workers]: [Use, number] = ['other', 0];
  return cuts.flatMap((cut, at) => {
    use = cut.use ?? use;
    workers += cut.workers;
    const [fromMs, toMs] = [cut.atMs, cuts[at + 1]?.atMs ?? endMs];
    return toMs > fromMs ? { fromMs, toMs, use: workers > 0 ? 'workers' : use } : [];
  });
}

function restsOf(moments: readonly Moment[]): Timeline['rests'] {
  return moments.flatMap(({ state, clockMs, timeMs }, at) => {
    const next = moments[at + 1];
    const isRest = next && (state === 'SUSPENDED' || state === 'ERRORED');
    return isRest ? { clockMs, lastedMs: next.timeMs - timeMs } : [];
  });
}
