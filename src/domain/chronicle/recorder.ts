import { must } from '../collections.js';
import type { Entry, PlanFact } from '../facts.js';
import type { PlanRecord } from '../records/plan.js';
import type { Tree } from '../records/tree.js';
import { STANDING_NAMES, standingOf } from '../views/standings.js';
import { claimsOf, type Subplan } from '../work.js';
import { planStateAfter } from './plan-state.js';
import { ABSENT, emptyReel, NO_NODE, type Check, type Reel } from './reel.js';

/** Makes a plan's reel, as its record is folded. A fact costs the leaves that it touches. */
export class Recorder {
  readonly reel: Reel = emptyReel();
  /** The subplans that are in the tree, with their nodes and, for leaves, their last marks. */
  readonly #shown = new Map<string, { node: number; standing: number }>();
  readonly #touched = new Set<string>();
  readonly #asking = new Set<string>();
  #tree: Tree | undefined;
  #hostedMs = 0;

  constructor(private readonly record: PlanRecord) {}

  /** Takes in a fact that the record has just folded. */
  note({ seq, timeMs, fact }: Entry<PlanFact>): void {
    const { reel, record } = this;
    const clockMs = record.metrics.activeMs;
    reel.seq = seq;
    // The clock charges a little for a crash, and no leaf was at work in that time.
    if (fact.type === 'PLAN_ACTIVATED' && reel.moments.at(-1)?.state.startsWith('ACTIVE'))
      reel.moments.push({ seq, clockMs: reel.clockMs, timeMs: this.#hostedMs, state: 'CREATE' });
    else reel.clockMs = clockMs;
    this.#followTree();
    if (fact.type === 'APPROVAL_REQUESTED' && fact.data.subplan_id)
      this.#touched.add(fact.data.subplan_id);
    else if (this.#asking.size > record.approvals.pending.size - Number(this.#isPlanAsking))
      for (const id of this.#asking) this.#touched.add(id);
    for (const id of this.#touched) this.#show(id);
    this.#touched.clear();
    [reel.clockMs, this.#hostedMs] = [clockMs, record.hostedMs];

    const before = reel.moments.at(-1)?.state;
    const state = planStateAfter(before ?? 'CREATE', record, fact);
    if (state !== before) reel.moments.push({ seq, clockMs, timeMs, state });
    const check = checkOf(fact);
    if (check) reel.checks.push({ seq, clockMs, ...check });
  }

  get #isPlanAsking(): boolean {
    return this.record.approvals.pending.has(null);
  }

  /** Strategize and corrections put another tree in the record. */
  #followTree(): void {
    const { tree } = this.record;
    if (tree === this.#tree) return;
    this.#tree = tree;
    tree.onChange = (id) => this.#touched.add(id);
    this.#touched.clear();
    for (const id of [...tree.subplans.keys(), ...this.#shown.keys()]) this.#touched.add(id);
  }

  #show(id: string): void {
    const subplan = this.record.tree.subplans.get(id);
    if (!subplan || !this.#isShownAs(subplan)) {
      this.#mark(id, ABSENT);
      this.#shown.delete(id);
      this.#asking.delete(id);
      if (subplan) this.#add(subplan);
    }
    if (subplan?.kind !== 'leaf') return;
    const standing = standingOf(this.record, id);
    if (standing === 'asking') this.#asking.add(id);
    else this.#asking.delete(id);
    this.#mark(id, STANDING_NAMES.indexOf(standing));
  }

  #isShownAs(subplan: Subplan): boolean {
    const node = this.reel.nodes[this.#shown.get(subplan.id)?.node ?? NO_NODE];
    return (
      node?.title === subplan.title &&
      node.parent === this.#parentOf(subplan) &&
      node.files?.length === pathsOf(subplan)?.length
    );
  }

  #add(subplan: Subplan): void {
    const { id, title } = subplan;
    const { nodes, seq } = this.reel;
    this.#shown.set(id, { node: nodes.length, standing: ABSENT });
    nodes.push({ seq, id, parent: this.#parentOf(subplan), title, files: pathsOf(subplan) });
  }

  #parentOf({ parent }: Subplan): number {
    return parent === null ? NO_NODE : must(this.#shown.get(parent)).node;
  }

  #mark(id: string, standing: number): void {
    const [shown, { seq, clockMs, marks }] = [this.#shown.get(id), this.reel];
    if (!shown || shown.standing === standing) return;
    shown.standing = standing;
    marks.push([seq, clockMs, shown.node, standing]);
  }
}

/** A leaf that only creates files is found by those. */
function pathsOf(subplan: Subplan): string[] | undefined {
  if (subplan.kind === 'group') return undefined;
  return subplan.files.length > 0 ? subplan.files : claimsOf(subplan);
}

function checkOf({ type, data, subplan_id }: PlanFact): Omit<Check, 'seq' | 'clockMs'> | null {
  if (subplan_id !== undefined || (type !== 'VALIDATION_RAN' && type !== 'FIXUP_RAN')) return null;
  const { name, stage } = type === 'FIXUP_RAN' ? { name: 'fixup', stage: 'merge' } : data;
  return { name, stage, durationMs: data.duration_ms, passed: data.exit_code === 0 };
}
