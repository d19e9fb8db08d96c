// The user. Each deed is an operation of the real runtime, in a process of its own.
import { stamp } from './commands.js';
import { BRANCH } from './git.js';

const GUIDANCE = 'Do it better';

/** What they may do to a plan at rest, in place of its next step. */
const SECOND_THOUGHTS =
  'amend amend revert append restrategize take applyReady commit cancel'.split(' ');

export class Person {
  /** The caps as they were last given. */
  budget;
  /** The plans that were asked to apply, though they ran with `--no-apply`. */
  released = new Set();
  /** The files that were named in a retry. */
  retried = new Set();
  #commits = 0;

  constructor(run) {
    this.run = run;
    this.budget = { ...run.scenario.options.settings.guards.budget };
  }

  start() {
    const { options } = this.run.scenario;
    this.run.call('run', ({ plans }, watch) => plans.run('Goal', { ...options, ...watch }));
  }

  /** Does something unasked, whether or not the plan runs. */
  meddle(deed, id) {
    if (!this.run.store.streams.has(id)) return;
    this.run.count('injected', deed);
    this.#do(deed, id);
  }

  /** Takes the next step with a plan that no process has. */
  attend({ id, state, reason_code, next_step, pending_approvals, failures }) {
    const { git, mishaps, dice, store } = this.run;
    const session = store.streams.get(store.streams.get(id).summary.session_id).summary;
    if (state === 'TERMINATED') return this.#do('retryAll', id);
    if (mishaps.strikes('wavering')) return this.meddle(dice.pick(SECOND_THOUGHTS), id);
    if (session.state === 'SUSPENDED') return this.#do('resumeSession', id);
    if (pending_approvals.length > 0) return this.#do('answerAndResume', id);
    if (failures.some(({ by_hand }) => by_hand)) return this.#do('giveBack', id);
    if (failures.some(({ error }) => IS_FOR_GOOD.test(error))) return this.#do('cancel', id);
    if (next_step?.includes('hand-back')) return this.#do('handBack', id);
    if (reason_code === 'uncommitted_work') git.isDirty = false;
    const mends = mishaps.isCalm ? 'mend' : dice.pick(['mend', 'retryFlawed', 'resume']);
    const deeds = {
      ready_to_apply: 'release',
      guard_tripped: 'loosen',
      leaf_failed: dice.pick(['retryAll', 'resume']),
      nothing_passed: 'retryAll',
      final_failed: mends,
    };
    return this.#do(deeds[reason_code] ?? 'resume', id);
  }

  #do(deed, id) {
    if (deed in this.#byHand) return this.#byHand[deed](id);
    return this.run.call(deed, (runtime, watch) => this.#deeds(runtime, id, watch)[deed](), id);
  }

  #byHand = {
    commit: () => {
      const { git, dice, scenario } = this.run;
      const tree = new Map(git.treeOf(git.tip));
      const path = dice.pick(['notes', 'shared', dice.pick(scenario.files)]);
      stamp(tree, [path], { name: `u${this.#commits++}` });
      git.tip = git.commit(tree, git.tip);
      this.run.log(() => `the user commits ${path} to ${BRANCH}`);
    },
    dirty: () => (this.run.git.isDirty = true),
    interrupt: (id) => {
      const host = this.run.store.writerOf(id);
      host?.after(0, () => host.interrupt.abort());
    },
  };

  #deeds({ plans, sessions, events }, id, watch) {
    const { dice, scenario, store, mishaps, histories } = this.run;
    const history = histories.get(id);
    const report = () => store.streams.get(id).summary;
    const file = () => dice.pick(scenario.files);
    const target = () =>
      dice.chance(0.7) ? file() : dice.pick(['split-1', ...history.parents.keys()]);
    const correct = (name, options) =>
      plans.correct(id, name, { guidance: GUIDANCE, ...options, ...watch });
    const retry = (subplans) => {
      for (const name of subplans) this.retried.add(name);
      return plans.retry(id, { subplans, ...watch });
    };
    const answer = () => {
      const approval = dice.pick(report().pending_approvals)?.id;
      if (approval && mishaps.strikes('rejecting')) return plans.reject(id, approval, 'No');
      const isForAll = mishaps.isCalm || dice.chance(0.5);
      const alike = mishaps.isCalm || dice.chance(0.2);
      return plans.approve(id, isForAll ? { all: true, alike } : { approval, alike });
    };
    const flawed = () => history.madeWork().find(({ flaw }) => flaw === 'final');
    const leafOf = ({ leafId, files }) => (history.leaves.has(leafId) ? leafId : files[0]);
    const deeds = {
      suspend: () => plans.suspend(id),
      cancel: () => plans.cancel(id).then(() => (history.isCancelled = true)),
      resume: () => plans.resume(id, watch),
      retry: () => retry(dice.chance(0.7) ? [] : [file()]),
      retryAll: () => retry([]),
      retryFlawed: () => retry([flawed()?.files[0] ?? file()]),
      answer,
      answerAndResume: () => answer().then(deeds.resume),
      revert: () =>
        correct(target(), dice.chance(0.3) && { settings: { workers: [{ run: 'work anew' }] } }),
      append: () => correct(target(), { mode: 'append' }),
      restrategize: () =>
        correct('split-1', { settings: { scope: { files_per_leaf: dice.between(1, 2) } } }),
      mend: () => (flawed() ? correct(leafOf(flawed())) : deeds.resume()),
      async amend() {
        const { validations } = scenario.options.settings;
        const settings = {
          validations: [...validations, { run: 'check style', timeout_seconds: 2 }],
          ...(dice.chance(0.5) && { workers: [{ run: 'work anew {files}' }] }),
        };
        await deeds.suspend();
        return plans.resume(id, { settings, ...watch });
      },
      take: () => plans.take(id, file()),
      handBack: () => plans.handBack(id, [...history.taken][0] ?? file(), watch),
      giveBack: () => correct(report().failures.find(({ by_hand }) => by_hand).subplan_id),
      release: () => this.released.add(id) && plans.apply(id, watch),
      applyReady: () => plans.apply(id, { ready: true, ...watch }),
      publish: () => events.publish(id, 'CUSTOM'),
      loosen: () => {
        const key = report().guard_violations[0].guard.replace('budget.', '');
        this.budget[key] += mishaps.isCalm ? 1000 : dice.between(1, 3);
        return plans.resume(id, { settings: { guards: { budget: { ...this.budget } } }, ...watch });
      },
      suspendSession: () => sessions.suspend(report().session_id),
      resumeSession: () => sessions.resume(report().session_id, watch),
      stopSession: () => sessions.stop(report().session_id),
    };
    return deeds;
  }
}

/** Failures that no retry mends, since later commits have changed the same file. */
export const IS_FOR_GOOD = /cannot be taken back|your change conflicts/;

/** The folders in which the person works on the leaves that they have taken over. */
export function takeoversFor({ git, marks, histories }) {
  return {
    open: async ({ folder }) => folder,
    find: async ({ folder }) => folder,
    async capture({ planId, base, commit }) {
      const history = histories.get(planId);
      const [leafId] = history.taken;
      const leaf = history.leaves.get(leafId);
      if (!leaf) return null;
      const tree = new Map(git.treeOf(commit));
      stamp(tree, leaf.files, marks.add({ planId, leafId, files: leaf.files, isByHand: true }));
      return { base, commit: git.commit(tree, base) };
    },
  };
}
