import { must, pushTo } from '../collections.js';
import { workerName, type WorkerSettings } from '../settings/workers.js';
import { companionLists } from '../strategy/companions.js';
import type { Leaf, Split, Subplan } from '../work.js';
import { Causes } from './causes.js';
import { NEW_LEAF, type LeafRecord } from './leaf.js';
import type { LeafStatus, Tally } from './lifecycle.js';

export function emptyTally(): Tally {
  return { queued: 0, running: 0, submitted: 0, changed: 0, unchanged: 0, failed: 0, cancelled: 0 };
}

export function totalOf(tally: Tally): number {
  return Object.values(tally).reduce((total, amount) => total + amount);
}

/** A plan's subplans and where each leaf stands. An update costs the leaf's depth, no more. */
export class Tree {
  readonly subplans = new Map<string, Subplan>();
  readonly leaves: Leaf[] = [];
  /** The leaves' input files, by the status of their leaf, unless its change skipped them. */
  readonly files = emptyTally();
  readonly failed = new Set<string>();
  readonly causes = new Causes();
  /** The workers that corrections have given to single leaves, by name. */
  readonly ownWorkers = new Map<string, WorkerSettings>();
  depth = 0;
  /** Hears of each subplan that is added, and of each leaf whose record changes. */
  onChange: ((id: string) => void) | undefined;

  readonly #records = new Map<string, LeafRecord>();
  readonly #children = new Map<string | null, Subplan[]>();
  /** For each group: its own tally, then those of the groups above it, and last the plan's. */
  readonly #talliesAbove = new Map<string | null, Tally[]>([[null, [emptyTally()]]]);

  #companions: Map<string, string[]> | undefined;

  /** Each leaf that has split itself as it was before, by the group of its parts, oldest first. */
  #wholes = new Map<string, Leaf>();

  /** `retired` are the subplans that corrections have taken out. Facts still speak of them. */
  constructor(
    readonly retired: ReadonlyMap<string, { title: string; epoch: number }> = new Map(),
  ) {}

  add(subplan: Subplan): void {
    this.#companions = undefined;
    this.subplans.set(subplan.id, subplan);
    this.onChange?.(subplan.id);
    pushTo(this.#children, subplan.parent, subplan);
    const above = must(this.#talliesAbove.get(subplan.parent), `group ${subplan.parent}`);
    if (subplan.kind === 'group') {
      this.#talliesAbove.set(subplan.id, [emptyTally(), ...above]);
      return;
    }
    this.leaves.push(subplan);
    this.#records.set(subplan.id, NEW_LEAF);
    this.#count(subplan, NEW_LEAF, 1);
    this.depth = Math.max(this.depth, above.length);
    for (const worker of subplan.workers ?? []) this.ownWorkers.set(workerName(worker), worker);
    // A step has the same id in every tree.
    const earlier = this.retired.get(subplan.id);
    if (earlier) this.#records.set(subplan.id, { ...NEW_LEAF, epoch: earlier.epoch });
  }

  /** A copy with other leaves in the same states, and without the `removed` subplans. */
  rewritten(change: (leaf: Leaf) => Leaf, removed: ReadonlySet<string> = new Set()): Tree {
    const next = new Tree(this.#retiring(removed));
    next.#wholes = new Map([...this.#wholes].filter(([id]) => !removed.has(id)));
    for (const subplan of this.subplans.values()) {
      if (removed.has(subplan.id)) continue;
      if (subplan.kind === 'group') {
        next.add(subplan);
        continue;
      }
      const leaf = change(subplan);
      next.add({ ...leaf, needs: leaf.needs.filter((id) => !removed.has(id)) });
      next.update(leaf.id, () => this.record(leaf.id));
    }
    return next;
  }

  /** An empty tree to take this one's place. */
  successor(): Tree {
    return new Tree(this.#retiring(this.subplans.keys()));
  }

  /** If the group holds the parts of a leaf: that leaf as it was, and the groups that it has split off since. */
  splitAt(id: string): { whole: Leaf; groups: string[] } | null {
    const whole = this.#wholes.get(id);
    if (!whole) return null;
    const all = [...this.#wholes].flatMap(([group, leaf]) => (leaf.id === whole.id ? group : []));
    return { whole, groups: all.slice(all.indexOf(id)) };
  }

  titleOf(id: string): string {
    return must(this.subplans.get(id) ?? this.retired.get(id), `subplan ${id}`).title;
  }

  split({ kept, added }: Split): void {
    const [whole, record] = [this.leaf(kept.id), this.record(kept.id)];
    this.#count(whole, record, -1);
    this.subplans.set(kept.id, kept);
    this.onChange?.(kept.id);
    for (const list of [this.leaves, this.childrenOf(kept.parent)])
      list[list.indexOf(whole)] = kept;
    this.#count(kept, record, 1);
    this.#wholes.set(must(added[0]).id, whole);
    for (const subplan of added) this.add(subplan);
  }

  update(id: string, change: (record: LeafRecord) => LeafRecord): void {
    const before = this.record(id);
    const after = change(before);
    if (after === before) return;
    this.#records.set(id, after);
    this.onChange?.(id);
    if (before.status === after.status) return;
    const leaf = this.leaf(id);
    this.#count(leaf, before, -1);
    this.#count(leaf, after, 1);
    if (after.status === 'failed') this.failed.add(id);
    else this.failed.delete(id);
    if (before.status === 'failed') this.causes.remove(id);
    if (after.status === 'failed' && after.failure) this.causes.add(leaf, after.failure);
  }

  leaf(id: string): Leaf {
    const subplan = this.subplans.get(id);
    return must(subplan?.kind === 'leaf' ? subplan : undefined, `leaf ${id}`);
  }

  record(id: string): LeafRecord {
    return must(this.#records.get(id), `leaf ${id}`);
  }

  /** The leaves that must be done before this one starts, steps included. */
  needsOf(id: string): readonly string[] {
    const { step, needs } = this.leaf(id);
    if (step === 'after')
      return [
        ...this.leaves.flatMap((leaf) => (leaf.step === step || leaf.repair ? [] : leaf.id)),
        ...needs,
      ];
    return step === null && this.subplans.has('before') ? ['before', ...needs] : needs;
  }

  /** For each leaf that any of these needs, those of them that do. */
  dependentsAmong(leaves: readonly Leaf[]): Map<string, string[]> {
    const dependents = new Map<string, string[]>();
    for (const { id } of leaves) for (const need of this.needsOf(id)) pushTo(dependents, need, id);
    return dependents;
  }

  /** The leaves that a group validation judges with this one. They all get the same list. */
  companionsOf(id: string): readonly string[] {
    return must((this.#companions ??= companionLists(this.leaves)).get(id), `leaf ${id}`);
  }

  /** The children of a group, or with null, of the plan. */
  childrenOf(id: string | null): Subplan[] {
    return this.#children.get(id) ?? [];
  }

  /** The leaves under a group, or with null, under the plan, by status. */
  tallyOf(id: string | null): Tally {
    return must(this.#talliesAbove.get(id)?.[0], `group ${id}`);
  }

  /** The ids from the plan's child down to the subplan itself. */
  pathTo(id: string): string[] {
    const { parent } = must(this.subplans.get(id), `subplan ${id}`);
    const path = parent === null ? [] : this.pathTo(parent);
    path.push(id);
    return path;
  }

  leavesUnder(id: string): Leaf[] {
    const subplan = must(this.subplans.get(id), `subplan ${id}`);
    if (subplan.kind === 'leaf') return [subplan];
    return this.childrenOf(id).flatMap((child) => this.leavesUnder(child.id));
  }

  leavesWhere(matches: (status: LeafStatus) => boolean): Leaf[] {
    return this.leaves.filter(({ id }) => matches(this.record(id).status));
  }

  #retiring(ids: Iterable<string>): Tree['retired'] {
    const retired = new Map(this.retired);
    for (const id of ids)
      retired.set(id, { title: this.titleOf(id), epoch: this.#records.get(id)?.epoch ?? 0 });
    return retired;
  }

  #count(leaf: Leaf, { status, change }: LeafRecord, sign: 1 | -1): void {
    const skipped = status === 'changed' ? (change?.skipped ?? 0) : 0;
    if (!leaf.amends) {
      this.files[status] += sign * (leaf.files.length - skipped);
      this.files.unchanged += sign * skipped;
    }
    for (const tally of must(this.#talliesAbove.get(leaf.parent))) tally[status] += sign;
  }
}
