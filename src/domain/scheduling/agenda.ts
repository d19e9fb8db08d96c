import TinyQueue from 'tinyqueue';

import { must, pushTo } from '../collections.js';
import { companionsOf } from '../merging/entries.js';
import { isAtCheckpoint } from '../records/approvals.js';
import { isDone, isOpen, type LeafRecord } from '../records/leaf.js';
import type { PlanRecord } from '../records/plan.js';
import { Gathering } from './gathering.js';
import { ranksOf } from './ranking.js';

export const MAX_UNMERGED_CHANGES = 1000;

/** A leaf that is outdated this often runs with the plan to itself, and so cannot be again. */
const REDOS_BEFORE_RUNNING_ALONE = 2;
const RISK_LOCK = '/risky';
/** The tier of the leaves whose entry is whole. */
const CALLED = -1;

interface Item {
  id: string;
  /** Changes that already exist go first, then fresh leaves, then those to be redone. */
  tier: number;
  rank: number;
  /** Held from its start until its change is merged or dropped. */
  lock: string | null;
  alone: boolean;
}

/**
 * Which leaf starts next: readiness, locks and order. It is updated in place, because a copy at
 * each event would cost the square of the plan's size.
 */
export class Agenda {
  readonly #source: PlanRecord;
  readonly #pilot: Set<string> | null;
  readonly #dependents: Map<string, string[]>;
  readonly #ranks: Map<string, number>;
  readonly #gathering: Gathering;
  /** For each leaf that waits, the needs that it waits for. */
  readonly #unmet = new Map<string, Set<string>>();
  readonly #ready = new TinyQueue<Item>([], (a, b) => a.tier - b.tier || a.rank - b.rank);
  readonly #locks = new Set<string>();
  /** Ready leaves, by the lock that they wait for. */
  readonly #parked = new Map<string, Item[]>();
  readonly #inFlight = new Map<string, Item>();
  readonly #running = new Set<string>();
  /** Unmerged changes that another leaf may be waiting for. */
  readonly #awaited = new Set<string>();
  #isHeldAlone = false;

  constructor(source: PlanRecord) {
    const { tree, pilotLeaves } = source;
    this.#source = source;
    this.#pilot = pilotLeaves && new Set(pilotLeaves);
    const left = tree.leavesWhere((status) => !isDone(status));
    this.#dependents = tree.dependentsAmong(left);
    const companions = (id: string): readonly string[] => companionsOf(source, id);
    this.#ranks = ranksOf(tree, left, this.#dependents, companions);
    this.#gathering = new Gathering(companions, (id) => isDone(tree.record(id).status));
    for (const { id } of left) if (isOpen(tree.record(id).status)) this.add(id);
  }

  /** Takes on an open leaf. It starts once its needs are met. */
  add(id: string): void {
    if (this.#pilot && !this.#pilot.has(id)) return;
    const { tree, approvals, corrections } = this.#source;
    // Its answer brings it back. One that is answered on its way to rest is added when it gets there.
    if (approvals.pending.has(id) || this.#inFlight.has(id)) return;
    if (corrections.taken.has(id) || tree.record(id).kept === 'deferred') return;
    const unmet = tree
      .needsOf(id)
      .filter((need) => !isDone(tree.record(need).status) && !this.#gathering.holdsFor(id, need));
    if (unmet.length > 0) this.#unmet.set(id, new Set(unmet));
    else this.#makeReady([id]);
  }

  /** Starts as many leaves as `slots` and the locks allow, and returns them. */
  admit(slots: number): string[] {
    const admitted: string[] = [];
    while (this.#running.size < slots && !this.#isHeldAlone) {
      const item = this.#ready.peek();
      if (!item || (item.alone && this.#inFlight.size > 0)) break;
      if (item.tier > 0 && isAtCheckpoint(this.#source.approvals)) break;
      // The rest of an entry has to follow, however many changes wait.
      if (this.#isFull && item.tier !== CALLED) break;
      this.#ready.pop();
      if (!this.#takeLock(item)) continue;
      this.#isHeldAlone = item.alone;
      this.#inFlight.set(item.id, item);
      this.#running.add(item.id);
      admitted.push(item.id);
    }
    return admitted;
  }

  /** The leaf gives back its slot, and keeps its lock. Returns the leaves of an entry that is now due. */
  submitted(id: string): string[] | null {
    this.#running.delete(id);
    const { lock } = must(this.#inFlight.get(id));
    const isNeeded = this.#dependents.get(id)?.some((dependent) => dependent !== 'after');
    if (lock !== null || isNeeded) this.#awaited.add(id);
    return this.#gathering.handedIn(id);
  }

  /** The leaf has handed some of its files to these new ones, which take its place in the order. */
  split(id: string, parts: readonly string[]): void {
    const { tree } = this.#source;
    for (const part of parts) {
      this.#pilot?.add(part);
      this.#ranks.set(part, must(this.#ranks.get(id)));
      for (const need of tree.needsOf(part)) pushTo(this.#dependents, need, part);
      pushTo(this.#dependents, part, id);
      this.add(part);
    }
  }

  /** The leaf has ended, waits for its companions, or wants another turn. */
  rested(id: string): void {
    const { status } = this.#source.tree.record(id);
    this.#releaseLock(must(this.#inFlight.get(id)));
    this.#isHeldAlone = false;
    for (const set of [this.#inFlight, this.#running, this.#awaited]) set.delete(id);
    if (isOpen(status)) this.add(id);
    if (!isDone(status)) return;
    this.#ranks.delete(id);
    this.#call(this.#gathering.arrived(id, false));
    this.#makeReady(this.#freedBy(id, () => true));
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

  /** The list grows on the way, since a change that is held may free others that are. */
  #makeReady(ids: string[]): void {
    const gathering = this.#gathering;
    for (const id of ids) {
      const record = this.#source.tree.record(id);
      if (record.status !== 'submitted' || !gathering.hasCompanions(id)) {
        this.#ready.push(this.#itemFor(id, record));
        continue;
      }
      this.#call(gathering.arrived(id, true));
      for (const freed of this.#freedBy(id, (other) => gathering.holdsFor(other, id)))
        ids.push(freed);
    }
  }

  #call(ids: readonly string[]): void {
    for (const id of ids) this.#ready.push({ id, tier: CALLED, rank: 0, lock: null, alone: false });
  }

  #itemFor(id: string, { status, redos, contested }: LeafRecord): Item {
    if (status === 'submitted') {
      const rank = must(this.#source.submittedAt.get(id));
      return { id, tier: 0, rank, lock: null, alone: false };
    }
    return {
      id,
      tier: 1 + Math.min(redos, REDOS_BEFORE_RUNNING_ALONE),
      rank: must(this.#ranks.get(id)),
      lock: this.#source.tree.leaf(id).risky ? RISK_LOCK : contested,
      alone: redos >= REDOS_BEFORE_RUNNING_ALONE,
    };
  }

  /** The dependents for which this was the last unmet need, of those for which it `counts`. */
  #freedBy(need: string, counts: (dependent: string) => boolean): string[] {
    return (this.#dependents.get(need) ?? []).filter((dependent) => {
      const unmet = this.#unmet.get(dependent);
      const isLast = counts(dependent) && unmet?.delete(need) && unmet.size === 0;
      return isLast && this.#unmet.delete(dependent);
    });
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
