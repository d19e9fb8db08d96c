import { must, pushTo } from '../collections.js';
import type { FactOf, PlanFact } from '../facts.js';
import { calibrate } from '../prediction/calibration.js';
import type { PlanRecord } from '../records/plan.js';
import { leavesReset } from '../records/resets.js';
import type { Leaf, Range, Split, Subplan } from '../work.js';
import type { Decision, Resolution } from './decision.js';
import {
  groupOf,
  needsOf,
  orderOf,
  resourceOf,
  scopeOf,
  splitOf,
  termsOf,
  workerOf,
} from './grounds.js';

/**
 * A plan's decisions, folded from its facts. They are stored in no other form, so they cannot
 * disagree with what happened, and plans of earlier releases have them too.
 */
export class DecisionLog {
  /** Each after its parent. */
  readonly all = new Map<string, Decision>();
  /** Those that stand, by their subplan or, with null, on the whole plan. */
  readonly #standing = new Map<string | null, Decision[]>();
  readonly #counts = new Map<string, number>();
  /** What the agent of each leaf works by now. */
  readonly #workers = new Map<string, { decision: Decision; name: string; hasApproach: boolean }>();

  constructor(private readonly record: PlanRecord) {}

  find(id: string): Decision | undefined {
    return this.all.get(id.toLowerCase());
  }

  /** The split that made a group, or the worker that a leaf has now. */
  decisionOn(subplanId: string): Decision {
    return this.#workers.get(subplanId)?.decision ?? this.#splitOn(subplanId);
  }

  get scope(): Decision {
    return must(this.#standing.get(null)?.find(({ kind }) => kind === 'scope'));
  }

  /** From the root down to the decision itself. */
  pathTo(decision: Decision): Decision[] {
    const parent = decision.parent === null ? [] : this.pathTo(must(this.all.get(decision.parent)));
    return [...parent, decision];
  }

  /** Takes in a fact that the record has just folded. */
  fold(fact: PlanFact): void {
    const { type, data, subplan_id: id } = fact;
    if (type === 'STRATEGIZE_STARTED') this.#supersede([...this.#standing.keys()], 'a new base');
    else if (type === 'STRATEGIZE_COMPLETE') this.#addTree();
    else if (type === 'CORRECTION_APPLIED') this.#correct(fact);
    else if (type === 'LEAF_SPLIT') this.#split(data);
    else if (type === 'SUBPLANS_ADDED' && this.#standing.has(null))
      this.#addSubplans(data.subplans);
    else if (type === 'PLAN_CONFIGURED' && this.#standing.has(null)) this.#reconfigure();
    else if (id !== undefined) this.#foldAttempt(id, fact);
  }

  #addTree(): void {
    const { record } = this;
    const scope = this.#add(scopeOf(record), this.#add(resourceOf(record), null));
    for (const term of termsOf(record)) this.#add(term, scope);
    this.#add(orderOf(record), this.#add(splitOf(record), scope));
    this.#addSubplans([...record.tree.subplans.values()]);
  }

  /** Invariants and workers may change once the tree stands. */
  #reconfigure(): void {
    const [own, terms] = [must(this.#standing.get(null)), termsOf(this.record)];
    const rules = own.filter(
      ({ kind, superseded_by }) => kind === 'invariant_enforced' && !superseded_by,
    );
    const isAmong = (list: readonly Resolution[], { choice }: Resolution): boolean =>
      list.some((other) => other.choice === choice);
    for (const rule of rules)
      if (!isAmong(terms, rule)) rule.superseded_by = 'a change of settings';
    for (const term of terms)
      if (term.kind === 'invariant_enforced' && !isAmong(rules, term)) this.#add(term, this.scope);
  }

  #addSubplans(subplans: readonly Subplan[], split?: Split): void {
    const { record } = this;
    for (const subplan of subplans) {
      const parent = this.#splitOn(subplan.parent);
      if (subplan.kind === 'group') {
        this.#add(groupOf(record, subplan, split), parent);
        continue;
      }
      for (const order of needsOf(record, subplan)) this.#add(order, parent);
      const decision = this.#addWorker(subplan);
      const { started, change } = record.tree.record(subplan.id);
      if (started) end(decision, 'kept from an earlier tree', change);
    }
  }

  #split(split: Split): void {
    end(this.decisionOn(split.kept.id), 'split');
    this.#addSubplans(split.added, split);
  }

  #correct(fact: FactOf<'CORRECTION_APPLIED'>): void {
    const { id, mode, subplan, follow_up, superseded, repeated, added } = fact.data;
    if (follow_up) {
      const leaves = added.flatMap(
        (one) => (one.kind === 'leaf' && one.start?.kind === 'undo' && one.amends) || [],
      );
      return this.#supersede([...superseded, ...leaves], id, false);
    }
    if (mode === 'restrategize') return this.#supersede([...this.#standing.keys()], id);
    // That a person does the leaf was decided when they took it.
    const isNew = (leafId: string): boolean => mode !== 'hand_back' || leafId !== subplan;
    this.#supersede(leavesReset(fact).filter(isNew), id, false);
    for (const leafId of [...superseded, ...repeated].filter(isNew))
      this.#addWorker(this.record.tree.leaf(leafId));
    this.#addSubplans(added);
  }

  /** Unless it is `whole`, a leaf that stays in the tree keeps its place in the order. */
  #supersede(subplanIds: readonly (string | null)[], by: string, isWhole = true): void {
    for (const id of subplanIds) {
      const stays = !isWhole && id !== null && this.record.tree.subplans.has(id);
      for (const decision of this.#standing.get(id) ?? [])
        if (!stays || decision.kind !== 'order') decision.superseded_by ??= by;
      if (!stays) this.#standing.delete(id);
    }
  }

  #foldAttempt(id: string, { type, data }: PlanFact): void {
    const worker = must(this.#workers.get(id));
    const { decision } = worker;
    const question = `How is ${this.record.tree.titleOf(id)} done?`;
    const approach = { kind: 'approach', subplan_id: id, question, by: 'agent' } as const;
    switch (type) {
      case 'ATTEMPT_STARTED':
        return this.#startAttempt(this.record.tree.leaf(id), decision);
      case 'APPROACH_CHOSEN':
        worker.hasApproach = true;
        return void this.#add(
          { ...approach, ...data, ...this.#calibrated(worker.name, data.confidence) },
          decision,
        );
      case 'AGENT_PLANNED': {
        if (worker.hasApproach || data.level > 0) return;
        worker.hasApproach = true;
        const choice = data.steps.map(({ text }) => text).join('; ');
        return void this.#add(
          { ...approach, choice, reason: 'It gave no reason.', confidence: null },
          decision,
        );
      }
      case 'CHANGE_HELD':
      case 'CHANGE_SUBMITTED':
        return end(decision, null, data.change);
      case 'ATTEMPT_FAILED':
        return end(decision, `failed: ${data.failure.message}`, data.change);
      case 'CHANGE_REJECTED':
        return end(decision, `failed: ${data.failure.message}`);
      case 'CHANGE_OUTDATED':
        return end(decision, `outdated: ${data.why}`);
      case 'SUBPLAN_COMPLETE':
        return end(decision, data.outcome);
    }
  }

  /** One that has no outcome is taken up again, perhaps with the workers that the plan has been given since. */
  #startAttempt(leaf: Leaf, last: Decision): void {
    if (last.outcome !== null || last.change) {
      this.#addWorker(leaf, `The attempt before it ended as ${last.outcome ?? 'cancelled'}`);
      return;
    }
    const { name, choice, alternatives } = workerOf(this.record, leaf);
    Object.assign(last, { choice, alternatives }, this.#calibrated(name, 1));
    must(this.#workers.get(leaf.id)).name = name;
  }

  #addWorker(leaf: Leaf, why?: string): Decision {
    const { name, ...resolution } = workerOf(this.record, leaf, why);
    const decision = this.#add(
      { ...resolution, ...this.#calibrated(name, 1) },
      this.#splitOn(leaf.parent),
    );
    this.#workers.set(leaf.id, { decision, name, hasApproach: false });
    return decision;
  }

  #calibrated(worker: string, stated: number): Pick<Decision, 'calibrated_confidence'> {
    const tallies =
      this.record.lessons.outlook?.tallies.filter((tally) => tally.worker === worker) ?? [];
    const value = tallies.length > 0 ? Number(calibrate(tallies, worker, stated).toFixed(2)) : null;
    return { calibrated_confidence: value };
  }

  #splitOn(groupId: string | null): Decision {
    return must(this.#standing.get(groupId)?.find(({ kind }) => kind === 'split'));
  }

  /** An id is the kind and the subplan, with a number where that alone would not tell it from others. */
  #add(resolution: Resolution, parent: Decision | null): Decision {
    const { kind, subplan_id = null, question, choice, alternatives = [], reason, by } = resolution;
    const { confidence = 1, calibrated_confidence = null } = resolution;
    const stem = [kind.replace('_enforced', ''), subplan_id ?? []].flat().join('-');
    const number = (this.#counts.get(stem) ?? 0) + 1;
    this.#counts.set(stem, number);
    const id = subplan_id === null ? `${stem}-${number}` : number > 1 ? `${stem}@${number}` : stem;
    const decision: Decision = {
      id,
      kind,
      parent: parent?.id ?? null,
      subplan_id,
      question,
      choice,
      alternatives,
      reason,
      confidence,
      calibrated_confidence,
      by,
      outcome: null,
      change: null,
      superseded_by: null,
    };
    this.all.set(id, decision);
    pushTo(this.#standing, subplan_id, decision);
    return decision;
  }
}

function end(
  decision: Decision,
  outcome: string | null,
  change: Range | null = decision.change,
): void {
  Object.assign(decision, {
    outcome,
    change: change && { base: change.base, commit: change.commit },
  });
}
