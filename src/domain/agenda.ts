import TinyQueue from 'tinyqueue';

import { must, pushTo } from './collections.js';
import { isDone, isOpen, type LeafRecord } from './records/leaf.js';
import type { PlanRecord } from './records/plan.js';
import type { Tally } from './records/tree.js';
import type { Leaf } from './work.js';

export const MAX_UNMERGED_CHANGES = 1000;

/** A leaf that is outdated this often runs with the plan to itself, and so cannot be again. */
const REDOS_BEFORE_RUNNING_ALONE = 2;
const RISK_LOCK = '/risky';

interface Item {
  id: string;
  /** Changes that already exist go first, then fresh leaves, then those to be redone. */
  tier: number;
  rank: number;
  /** Held from its start until its change is merged or dropped. */
  lock: string | null;
  alone: boolean;
}

export type AgendaSource = Pick<PlanRecord, 'tree' | 'submittedAt' | 'pilotLeaves'>;

/**
 * Which leaf starts next: readiness, locks and order. It is updated in place, because a copy at
 * each event would cost the square of the plan's size.
 */
export class Agenda {
  readonly #source: AgendaSource;
  readonly #pilot: Set<string> | null;
  readonly #dependents = new Map<string, string[]>();
  readonly #chainWeights: Map<string, number>;
  /** For each leaf that waits, how many of its needs are not done. */
  readonly #unmet = new Map<string, number>();
  readonly #ready = new TinyQueue<Item>([], (a, b) => a.tier - b.tier || a.rank - b.rank);
  readonly #locks = new Set<string>();
  /** Ready leaves, by the lock that they wait for. */
  readonly #parked = new Map<string, Item[]>();
  readonly #inFlight = new Map<string, Item>();
  readonly #running = new Set<string>();
  /** Unmerged changes that another leaf may be waiting for. */
  readonly #awaited = new Set<string>();
  #isHeldAlone = false;

  constructor(source: AgendaSource) {
    const { tree, pilotLeaves } = source;
    this.#source = source;
    this.#pilot = pilotLeaves && new Set(pilotLeaves);
    for (const { id, needs } of tree.leaves) {
      for (const need of needs) pushTo(this.#dependents, need, id);
    }
    this.#chainWeights = chainWeights(tree.leaves, this.#dependents);
    for (const { id } of tree.leavesWhere(isOpen)) this.add(id, tree.record(id));
  }

  /** Takes on an open leaf. It starts once its needs are done. */
  add(id: string, record: LeafRecord): void {
    if (this.#pilot && !this.#pilot.has(id)) return;
    const { tree } = this.#source;
    const unmet = tree.leaf(id).needs.filter((need) => !isDone(tree.record(need).status)).length;
    if (unmet > 0) this.#unmet.set(id, unmet);
    else this.#ready.push(this.#itemFor(id, record));
  }

  /** Starts as many leaves as `slots` and the locks allow, and returns them. */
  admit(slots: number): string[] {
    const admitted: string[] = [];
    while (this.#running.size < slots && !this.#isFull && !this.#isHeldAlone) {
      const item = this.#ready.peek();
      if (!item || (item.alone && this.#inFlight.size > 0)) break;
      this.#ready.pop();
      if (!this.#takeLock(item)) continue;
      this.#isHeldAlone = item.alone;
      this.#inFlight.set(item.id, item);
      this.#running.add(item.id);
      admitted.push(item.id);
    }
    return admitted;
  }

  /** The leaf gives back its slot, and keeps its lock. */
  submitted(id: string): void {
    this.#running.delete(id);
    const { lock } = must(this.#inFlight.get(id));
    if (lock !== null || this.#dependents.has(id)) this.#awaited.add(id);
  }

  /** The leaf has ended, or wants another turn. */
  rested(id: string, record: LeafRecord): void {
    this.#releaseLock(must(this.#inFlight.get(id)));
    this.#isHeldAlone = false;
    for (const set of [this.#inFlight, this.#running, this.#awaited]) set.delete(id);
    if (isOpen(record.status)) this.#ready.push(this.#itemFor(id, record));
    if (isDone(record.status)) this.#meetNeed(id);
  }

  /** No leaf is running or waits for the merge queue. */
  get isIdle(): boolean {
    return this.#inFlight.size === 0;
  }

  /** Waiting for a fuller batch would gain nothing, or would leave slots empty. */
  needsMerge(slots: number): boolean {
    const { size } = this.#running;
    return size === 0 || (size < slots && (this.#awaited.size > 0 || this.#isFull));
  }

  /** Where all the plan's leaves stand. */
  get tally(): Tally {
    return { ...this.#source.tree.tallyOf(null) };
  }

  toJSON(): object {
    return {
      ready: this.#ready.length,
      waiting: this.#unmet.size,
      running: [...this.#running],
      unmerged: this.#inFlight.size - this.#running.size,
    };
  }

  get #isFull(): boolean {
    return this.#inFlight.size - this.#running.size >= MAX_UNMERGED_CHANGES;
  }

  #itemFor(id: string, { status, redos, contested }: LeafRecord): Item {
    if (status === 'submitted') {
      return {
        id,
        tier: 0,
        rank: must(this.#source.submittedAt.get(id)),
        lock: null,
        alone: false,
      };
    }
    return {
      id,
      tier: 1 + Math.min(redos, REDOS_BEFORE_RUNNING_ALONE),
      rank: -must(this.#chainWeights.get(id)),
      lock: this.#source.tree.leaf(id).risky ? RISK_LOCK : contested,
      alone: redos >= REDOS_BEFORE_RUNNING_ALONE,
    };
  }

  #meetNeed(id: string): void {
    for (const dependent of this.#dependents.get(id) ?? []) {
      const unmet = this.#unmet.get(dependent);
      if (unmet === undefined) continue;
      if (unmet > 1) {
        this.#unmet.set(dependent, unmet - 1);
        continue;
      }
      this.#unmet.delete(dependent);
      this.#ready.push(this.#itemFor(dependent, this.#source.tree.record(dependent)));
    }
  }

  #takeLock(item: Item): boolean {
    if (item.lock === null) return true;
    if (this.#locks.has(item.lock)) {
      pushTo(this.#parked, item.lock, item);
      return false;
    }
    this.#locks.add(item.lock);
    return true;
  }

  #releaseLock({ lock }: Item): void {
    if (lock === null) return;
    this.#locks.delete(lock);
    const next = this.#parked.get(lock)?.shift();
    if (next) this.#ready.push(next);
  }
}

/** Each leaf's weight plus that of the heaviest chain of leaves that wait for it. */
function chainWeights(
  leaves: readonly Leaf[],
  dependents: ReadonlyMap<string, string[]>,
): Map<string, number> {
  const byId = new Map(leaves.map((leaf) => [leaf.id, leaf]));
  const unweighed = new Map(leaves.map(({ id }) => [id, dependents.get(id)?.length ?? 0]));
  const weights = new Map(leaves.map(({ id, weight }) => [id, weight]));
  const weighed = leaves.filter(({ id }) => !dependents.has(id));
  for (const { id, needs } of weighed) {
    for (const needId of needs) {
      const need = must(byId.get(needId));
      weights.set(needId, Math.max(must(weights.get(needId)), need.weight + must(weights.get(id))));
      unweighed.set(needId, must(unweighed.get(needId)) - 1);
      if (unweighed.get(needId) === 0) weighed.push(need);
    }
  }
  return weights;
}
