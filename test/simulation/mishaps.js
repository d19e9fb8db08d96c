// All that goes wrong in a run, and when. It is also how the store behaves.
import { Problem } from '#dist/domain/problem.js';
import { foldPlan, newPlanRecord } from '#dist/domain/records/plan.js';
import { reportOf } from '#dist/domain/views/report.js';

import { LEASE_MS } from './store.js';

export const BROKEN_GIT = 'git broke, as it was made to';

/** What may befall the process that stores a fact. */
export const BLOWS = {
  'crash before a batch': 2,
  'crash inside a batch': 3,
  'crash after a batch': 2,
  'crash a while later': 3,
  'full disk': 1,
  'hang past the lease': 1,
};

/** What a person may do from another terminal. */
export const DEEDS = {
  suspend: 3,
  interrupt: 1.5,
  cancel: 2,
  resume: 1.5,
  retry: 3,
  answer: 3,
  revert: 4,
  append: 2,
  restrategize: 1,
  take: 1,
  amend: 1.5,
  release: 1,
  applyReady: 2,
  publish: 1,
  commit: 2,
  dirty: 0.7,
  suspendSession: 0.7,
  stopSession: 0.3,
};

/** Short or late moments, which a position picked from all of them would seldom hit. */
const MOMENTS = [
  ...['ATTEMPT_STARTED', 'CHANGE_SUBMITTED', 'CHANGES_MERGED', 'SUBPLAN_FAILED'],
  ...['APPROVAL_REQUESTED', 'APPROVAL_ANSWERED', 'CORRECTION_REQUESTED', 'CORRECTION_APPLIED'],
  ...['EXECUTE_COMPLETE', 'APPLY_INTENDED', 'PIECE_INTENDED', 'PLAN_TERMINATED', 'PLAN_REBASED'],
];

/** When a deed is most likely to find something to act on. */
const OCCASIONS = {
  applyReady: 'CHANGES_MERGED',
  revert: 'CHANGES_MERGED',
  append: 'CHANGES_MERGED',
  amend: 'CHANGES_MERGED',
  retry: 'SUBPLAN_FAILED',
  answer: 'APPROVAL_REQUESTED',
};

/** These rely on their batch: a tree is stored whole, and new settings with what follows from them. */
const HALF_STEPS = new Set([
  'SUBPLANS_ADDED',
  'CHANGES_KEPT',
  'PLAN_CONFIGURED',
  'WORKERS_REPLACED',
]);

export class Mishaps {
  /** From then on nothing goes wrong, so the plan has to get to its end. */
  isCalm = false;
  #factsSeen = 0;
  #due;
  #blow = null;

  constructor(run) {
    const { dice, scenario } = (this.run = run);
    this.network = run.spawn();
    const horizon = 15 + 10 * scenario.files.length;
    const timeFor = (kind) => {
      if (kind in OCCASIONS && dice.chance(0.4)) return OCCASIONS[kind];
      return dice.chance(0.3) ? dice.pick(MOMENTS) : dice.between(1, horizon);
    };
    const some = (most, kinds) =>
      Array.from({ length: dice.between(0, most) }, () => dice.weighted(kinds));
    const isStormy = dice.chance(0.08);
    const kinds = [...some(isStormy ? 5 : 1, BLOWS), ...some(isStormy ? 12 : 2, DEEDS)];
    this.#due = kinds.map((kind) => ({ kind, at: timeFor(kind) }));
    this.killsInApply = dice.chance(0.08);
    this.isAttentive = dice.chance(0.5);
  }

  calm() {
    this.isCalm = true;
    this.#due = [];
  }

  strikes(trouble) {
    const rate = this.run.scenario.rates[trouble];
    const strikes = rate > 0 && !this.isCalm && this.run.dice.chance(rate);
    if (strikes) this.run.count('injected', trouble);
    return strikes;
  }

  mayBreakGit() {
    if (this.strikes('gitFailing')) throw new Error(BROKEN_GIT);
  }

  branchMoved(process) {
    if (!this.killsInApply || this.isCalm) return;
    this.run.count('injected', 'crash once the branch has moved');
    this.run.kill(process);
  }

  lagMs() {
    const { dice, scenario } = this.run;
    return scenario.journalMs && dice.between(0, scenario.journalMs);
  }

  arrivalsMs() {
    const { dice } = this.run;
    const again = this.strikes('repeated') ? [dice.between(1, 40), dice.between(40, 1500)] : [];
    return [...(this.strikes('lost') ? [] : [dice.between(1, 40)]), ...again];
  }

  intercept(process, batch) {
    if (batch.kind !== 'plan') return batch;
    for (const [at, { fact }] of batch.entries.entries()) {
      this.#factsSeen += 1;
      const hits = this.#due.filter((one) => one.at === fact.type || one.at === this.#factsSeen);
      this.#due = this.#due.filter((one) => !hits.includes(one));
      for (const { kind } of hits.filter(({ kind }) => kind in DEEDS)) this.#soon(kind, batch.id);
      if (fact.type === 'APPROVAL_REQUESTED' && this.isAttentive && !this.isCalm)
        this.#soon('answer', batch.id);
      const { kind } = hits.find(({ kind }) => kind in BLOWS) ?? {};
      if (kind) return this.#strike(kind, process, batch, at);
    }
    return batch;
  }

  stored(process, planId, entries) {
    this.run.stored(process, planId, entries);
    this.#blow?.();
    this.#blow = null;
  }

  #soon(deed, planId) {
    const { dice, person } = this.run;
    const delayMs = dice.chance(0.5) ? 0 : dice.between(1, 200);
    this.network.after(delayMs, () => person.meddle(deed, planId));
  }

  /** Gives the part of the batch that is stored. */
  #strike(kind, process, batch, at) {
    const { run } = this;
    const kill = () => run.kill(process);
    run.count('injected', kind);
    switch (kind) {
      case 'full disk':
        process.mayFail = true;
        throw new Problem('journal_failed', 'The disk is full.', 'Free some space.');
      case 'crash before a batch':
        kill();
        return { ...batch, entries: [] };
      case 'crash inside a batch':
        this.#blow = kill;
        return this.#cut(batch, at + 1);
      case 'crash after a batch':
        this.#blow = kill;
        return batch;
      case 'crash a while later':
        this.network.after(run.dice.between(0, 200), kill);
        return batch;
      default:
        this.#blow = () => this.#freeze(process, batch.id);
        return batch;
    }
  }

  /** A real store keeps a batch whole. This shows that no other step depends on which facts share one. */
  #cut(batch, length) {
    if (HALF_STEPS.has(batch.entries[length - 1].fact.type)) return batch;
    const entries = batch.entries.slice(0, length);
    const past = this.run.store.streams.get(batch.id)?.entries ?? [];
    const [first, ...rest] = [...past, ...entries];
    const record = newPlanRecord(batch.id, first);
    for (const entry of rest) foldPlan(record, entry);
    return { ...batch, entries, summary: reportOf(record) };
  }

  #freeze(process, planId) {
    const { dice, person } = this.run;
    const thawsAtMs = Date.now() + LEASE_MS + dice.between(50, 600);
    Object.assign(process, { mayFail: true, frozeAtMs: Date.now(), thawsAtMs });
    const deed = dice.weighted({ resume: 4, suspend: 1, cancel: 1, revert: 1 });
    this.network.after(LEASE_MS, () => person.meddle(deed, planId));
  }
}

/** An `inspect` that sends a leaf the results of its earlier attempts again, as a slow node might. */
export function staleResults({ mishaps, dice, pastResults }) {
  return ({ type, actorRef: leaf, event }) => {
    if (type !== '@xstate.event') return;
    const keyOf = (actor) =>
      actor._parent._parent ? keyOf(actor._parent) : `${actor.id} ${leaf.id}`;
    if (event.type === 'ATTEMPT_ENDED') pastResults.set(keyOf(leaf), event);
    const past = event.type === 'ADMIT' || event.type === 'ATTEMPT_ENDED';
    const result = past && pastResults.get(keyOf(leaf));
    if (!result) return;
    setTimeout(
      () => {
        const { status, context } = leaf.getSnapshot();
        const isOld = status === 'active' && context.record.epoch > result.epoch;
        if (isOld && mishaps.strikes('stale')) leaf.send(result);
      },
      dice.between(1, 80),
    );
  };
}
