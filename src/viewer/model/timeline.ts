import type { Moment, Reel } from '../../domain/chronicle/reel.js';
import { must } from '../../domain/collections.js';
import { STANDING_NAMES, type Standing } from '../../domain/views/standings.js';

/** What the plan's time is spent on. */
export const USES = {
  strategize: 'Strategize',
  baseline: 'Baseline',
  workers: 'Workers',
  queue: 'Merge queue alone',
  between: 'Between leaves',
  final: 'After the last leaf',
  apply: 'Apply',
  other: 'Starting and stopping',
} as const;
export type Use = keyof typeof USES;

export interface Span {
  fromMs: number;
  toMs: number;
}

/** The time for which a leaf held a slot. It ends as `failed` if that was its last try. */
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
  return { uses: usesOf(reel, depths, busy), slots, depths, rests: restsOf(reel.moments) };
}

/** Slots have no identity, so each attempt is drawn in the first that is free. */
function sweep({
  marks,
  clockMs: endMs,
}: Reel): Pick<Timeline, 'slots' | 'depths'> & { busy: Span[] } {
  const [slots, depths, busy]: [Stint[][], Timeline['depths'], Span[]] = [[], [[0, 0]], []];
  const [running, merging] = [new Map<number, Stint>(), new Set<number>()];
  const latest = new Map<number, Stint>();
  for (const [, clockMs, node, code] of marks) {
    const standing = STANDING_NAMES[code] ?? 'cancelled';
    const stint = running.get(node);
    if (standing === 'failed') Object.assign(latest.get(node) ?? {}, { end: standing });
    if (stint) {
      Object.assign(stint, { toMs: clockMs, end: standing });
      running.delete(node);
      if (running.size === 0) must(busy.at(-1)).toMs = clockMs;
    } else if (standing === 'running') {
      const started = { node, fromMs: clockMs, toMs: endMs, end: standing };
      const free = slots.find((slot) => slot.at(-1)?.end !== 'running');
      if (free) free.push(started);
      else slots.push([started]);
      latest.set(node, started);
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
  if (step === 'running') return 'between';
  return step === 'baseline' || step === 'clearing' ? 'baseline' : 'final';
}

/** The time is the workers' while any runs, else the queue's while it has a change, else the state's. */
function usesOf(
  { moments, clockMs: endMs }: Reel,
  depths: Timeline['depths'],
  busy: readonly Span[],
): Timeline['uses'] {
  const now = { use: 'other' as Use, isBusy: false, isMerging: false };
  const cuts: [atMs: number, change: Partial<typeof now>][] = [];
  for (const moment of moments) cuts.push([moment.clockMs, { use: useOf(moment) }]);
  for (const [atMs, changes] of depths) cuts.push([atMs, { isMerging: changes > 0 }]);
  for (const { fromMs, toMs } of busy)
    cuts.push([fromMs, { isBusy: true }], [toMs, { isBusy: false }]);
  const uses: Timeline['uses'] = [];
  for (const [at, [fromMs, change]] of cuts.sort((a, b) => a[0] - b[0]).entries()) {
    const { use: own, isBusy, isMerging } = Object.assign(now, change);
    const use = isBusy ? 'workers' : isMerging && own === 'between' ? 'queue' : own;
    const [[toMs] = [endMs], last] = [cuts[at + 1], uses.at(-1)];
    if (last?.use === use) last.toMs = toMs;
    else if (toMs > fromMs) uses.push({ fromMs, toMs, use });
  }
  return uses;
}

function restsOf(moments: readonly Moment[]): Timeline['rests'] {
  return moments.flatMap(({ state, clockMs, timeMs }, at) => {
    const next = moments[at + 1];
    const isRest = next && at > 0 && !state.startsWith('ACTIVE');
    return isRest ? { clockMs, lastedMs: next.timeMs - timeMs } : [];
  });
}
