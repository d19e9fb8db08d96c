// One plan as its stored facts tell it. This shares no code with the product's records, so that a
// mistake in those cannot hide itself. It checks on the way that each fact may come where it does.
import { ORDER } from './promises.js';

/** What may still be written once a plan has ended. */
const AFTERTHOUGHTS = new Set([
  'CORRECTION_APPLIED',
  'FOLLOW_UP_CREATED',
  'EVENT_PUBLISHED',
  'MEMORY_UPDATED',
  'NOTICE',
]);

/** What only a plan that is ACTIVE does. */
const WORK = new Set([
  ...['STRATEGIZE_STARTED', 'EXECUTE_STARTED', 'ATTEMPT_STARTED', 'CHANGE_SUBMITTED'],
  ...['CHANGES_MERGED', 'EXECUTE_COMPLETE', 'APPLY_INTENDED', 'APPLY_COMPLETE'],
]);

/** The stages from which a fact may take a leaf, and the one that it takes it to. */
const STEPS = {
  ATTEMPT_STARTED: [['open'], 'open'],
  WORKER_RAN: [['open'], 'open'],
  ATTEMPT_FAILED: [['open', 'held'], 'open'],
  CHANGE_HELD: [['open'], 'held'],
  CHANGE_SUBMITTED: [['open', 'held'], 'submitted'],
  CHANGE_REJECTED: [['submitted'], 'open'],
  CHANGE_OUTDATED: [['submitted'], 'open'],
  SUBPLAN_FAILED: [['open'], 'failed'],
  // A change that was turned down has a second chance.
  CHANGES_MERGED: [['submitted', 'failed'], 'merged'],
  completed: [['merged', 'applied'], null],
  unchanged: [['open'], 'unchanged'],
};

export class History {
  state = 'CREATE';
  types = [];
  /** The parent of each subplan. */
  parents = new Map();
  leaves = new Map();
  /** The leaves that the person has taken over. */
  taken = new Set();
  approvals = new Map();
  /** The kinds of approval that were given for good. */
  kinds = new Set();
  fileWrites = 0;
  /** The marks that it has put on the branch. */
  landed = new Set();
  isCancelled = false;
  #timeMs = 0;
  #once = new Set();

  constructor(run, id) {
    this.run = run;
    this.id = id;
  }

  /** The marks in the changes that the leaves now stand by. */
  madeWork() {
    return [...this.leaves.values()].flatMap(({ stage, marks }) =>
      stage === 'merged' ? marks : [],
    );
  }

  hear({ seq, timeMs, fact: { type, data, subplan_id } }) {
    this.#expect(seq === this.types.push(type), `${type} has the seq ${seq}`);
    this.#expect(timeMs >= this.#timeMs, `${type} is dated before the fact that it follows`);
    this.#expect((seq === 1) === (type === 'PLAN_CREATED'), `fact ${seq} is ${type}`);
    const isInPlace = this.state === 'TERMINATED' ? AFTERTHOUGHTS.has(type) : !WORK.has(type);
    this.#expect(this.state === 'ACTIVE' || isInPlace, `${type} comes while it is ${this.state}`);
    this.#timeMs = timeMs;
    if (subplan_id) this.#hearOfLeaf(this.leaves.get(subplan_id), type, data);
    this.#hearOfPlan(type, data);
  }

  #hearOfLeaf(leaf, type, data) {
    if (type === 'MEMORY_UPDATED') return;
    if (!this.#expect(leaf, `${type} is about no leaf of the tree`)) return;
    this.#step(leaf, type === 'SUBPLAN_COMPLETE' ? data.outcome : type);
    if (type === 'ATTEMPT_STARTED') {
      this.#expect(data.epoch > leaf.epoch, `epoch ${data.epoch} follows ${leaf.epoch}`);
      Object.assign(leaf, { epoch: data.epoch, hasRun: false, attempts: leaf.attempts + 1 });
    } else if (type === 'WORKER_RAN') {
      this.#expect(!leaf.hasRun, `an attempt at ${leaf.title} has two results`);
      leaf.hasRun = true;
    } else if (type === 'CHANGE_REJECTED' && data.by === 'merge') {
      leaf.turnedDown = leaf.marks;
    } else if (type === 'CHANGE_HELD' || type === 'CHANGE_SUBMITTED') {
      leaf.marks = this.#marksIn(data.change);
    }
    if (type === 'CHANGE_SUBMITTED')
      this.fileWrites += this.run.git.changedPaths(data.change.base, data.change.commit).length;
  }

  #hearOfPlan(type, data) {
    switch (type) {
      case 'PLAN_CREATED':
        this.follows = data.follows;
        this.isHeld = data.config.hold;
        this.config = data.config;
        break;
      case 'PLAN_CONFIGURED':
        this.config = data.config;
        break;
      case 'PLAN_ACTIVATED':
        this.state = 'ACTIVE';
        break;
      case 'PLAN_SUSPENDED':
      case 'PLAN_ERRORED':
      case 'PLAN_TERMINATED':
        this.state = type.slice('PLAN_'.length);
        this.isCancelled ||= data.outcome === 'cancelled';
        break;
      case 'STRATEGIZE_STARTED':
        for (const all of [this.parents, this.leaves, this.taken]) all.clear();
        break;
      case 'SUBPLANS_ADDED':
        this.#add(data.subplans);
        break;
      case 'CHANGES_KEPT':
        for (const { id, change } of data.leaves) {
          const marks = change ? this.#marksIn(change) : [];
          Object.assign(this.leaves.get(id), { stage: change ? 'submitted' : 'unchanged', marks });
        }
        break;
      case 'CHANGES_MERGED':
        for (const id of data.leaves) this.#step(this.leaves.get(id), type);
        break;
      case 'PLAN_REBASED':
        this.#unmerge();
        break;
      case 'SUBPLANS_REOPENED':
        for (const id of data.leaves) this.#reopen(this.leaves.get(id));
        break;
      case 'CORRECTION_APPLIED':
        this.#expectOnce(`correction ${data.id}`);
        if (!data.follow_up) this.#correct(data);
        break;
      case 'APPROVAL_REQUESTED':
        this.approvals.set(data.id, { ...this.approvals.get(data.id), ...data, isPending: true });
        break;
      case 'APPROVAL_ANSWERED':
        this.#answer(data);
        break;
      case 'EVENT_PUBLISHED':
        this.#expectOnce(`event ${data.id}`);
        break;
      case 'PIECE_ANSWERED':
        this.#expectOnce(`answer to ${data.request}`);
        break;
    }
  }

  #step(leaf, step) {
    if (!STEPS[step]) return;
    const [from, to] = STEPS[step];
    // A correction may send merged changes through the queue again.
    const stage = leaf.mayReturn && !from.includes(leaf.stage) ? 'submitted' : leaf.stage;
    if (step === 'CHANGES_MERGED' && stage === 'failed') leaf.marks = leaf.turnedDown;
    if (step === 'ATTEMPT_STARTED') this.run.checks.attemptStarted(leaf);
    this.#expect(from.includes(stage), `${step} comes for ${leaf.title}, which is ${leaf.stage}`);
    Object.assign(leaf, { stage: to ?? leaf.stage, mayReturn: false });
  }

  #add(subplans) {
    for (const subplan of subplans) {
      this.parents.set(subplan.id, subplan.parent);
      const start = { stage: 'open', epoch: 0, attempts: 0, marks: [] };
      if (subplan.kind === 'leaf') this.leaves.set(subplan.id, { ...subplan, ...start });
    }
  }

  #unmerge() {
    for (const leaf of this.leaves.values()) leaf.mayReturn ||= leaf.stage === 'merged';
  }

  /** Finished work is opened again only where the person has named it. A step has no other way. */
  #reopen(leaf) {
    const { retried } = this.run.person;
    const isNamed = leaf.files.some((file) => retried.has(file));
    const isDone = leaf.stage === 'merged' || leaf.stage === 'unchanged';
    if (leaf.stage === 'failed' || leaf.step || (isDone && isNamed)) leaf.stage = 'open';
  }

  /** Which leaves lose their work is told here from the correction's target, and not from its lists. */
  #correct({ mode, subplan, added, removed }) {
    const isUnder = (id) => id !== null && (id === subplan || isUnder(this.parents.get(id)));
    const isTarget = ({ id, step, amends }) => (subplan === null ? !step && !amends : isUnder(id));
    const all = [...this.leaves.values()];
    const targets = ['append', 'restrategize'].includes(mode) ? [] : all.filter(isTarget);
    const fixes = all.filter(({ amends }) => targets.some(({ id }) => id === amends));
    this.#unmerge();
    for (const leaf of mode === 'revert' ? [...targets, ...fixes] : targets) {
      if (leaf.marks.some((mark) => this.landed.has(mark))) continue;
      if (mode === 'revert') this.#discard(leaf);
      Object.assign(leaf, { stage: 'open', mayReturn: false });
      this.taken.delete(leaf.id);
    }
    for (const leaf of all.filter(({ step }) => step === 'after'))
      if (!leaf.marks.some((mark) => this.landed.has(mark))) leaf.stage = 'open';
    if (mode === 'take') this.taken.add(subplan);
    for (const id of removed) for (const map of [this.leaves, this.parents]) map.delete(id);
    this.#add(added);
  }

  #discard(leaf) {
    const own = this.run.marks.all.filter(
      (one) => one.planId === this.id && one.leafId === leaf.id,
    );
    for (const mark of [...own, ...leaf.marks]) mark.isCorrected = true;
  }

  #answer({ approvals, approved, alike }) {
    for (const approval of approvals.map((id) => this.approvals.get(id))) {
      if (!approval.isPending) continue;
      Object.assign(approval, { isPending: false, approved });
      if (alike) this.kinds.add(approval.kind);
      if (approval.diff && approval.subplan_id)
        for (const mark of this.#marksIn(approval.diff)) mark.isApproved = approved;
    }
  }

  #marksIn({ base, commit }) {
    const { git, marks } = this.run;
    return marks.addedBetween(git.treeOf(base), git.treeOf(commit));
  }

  #expectOnce(what) {
    this.#expect(!this.#once.has(what), `the ${what} is on record twice`);
    this.#once.add(what);
  }

  #expect(holds, message) {
    return this.run.expect(ORDER, holds, message);
  }
}
