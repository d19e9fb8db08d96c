import { BROKEN_GIT } from '../mishaps.js';
import { IS_FOR_GOOD } from '../person.js';
import { CAPS, ONCE, ORDER, REST } from './promises.js';

/** The longest that a simulated command takes to die, and that a store takes to answer twice. */
const GRACE_MS = 100;

/** Watches the commands, the facts and the processes of a run as they come and go. */
export class Checks {
  #workers = new Set();
  #validations = new Set();
  /** For each plan, the spells in which a host was at work. */
  #spells = new Map();

  constructor(run) {
    this.run = run;
    this.expect = run.expect.bind(run);
    this.settings = run.scenario.options.settings;
  }

  attemptStarted({ stage, title }) {
    this.expect(ONCE, stage === 'open', `${title} is started again, though it is ${stage}`);
  }

  /** Returns what to call when it has ended. */
  workerStarted(job, mark) {
    const { store, histories, marks } = this.run;
    const { process, planId, leafId, tree, files, isGuided } = job;
    // A host that has lost its lease learns of it at its next write, and nothing of its work is kept.
    if (store.writerOf(planId) !== process) return undefined;
    const history = histories.get(planId);
    const leaf = history.leaves.get(leafId);
    this.attemptStarted(leaf);
    this.expect(ORDER, leaf.attempts-- > 0, `${leaf.title} runs before its attempt is on record`);
    const hasFirstWork = (file) => marks.inText(tree.get(file)).some((one) => !one.isGuided);
    const again = !isGuided && files.find(hasFirstWork);
    this.expect(ONCE, !again, `${again} already has its work, and gets it again`);
    this.#checkNeeds(history, leaf);

    const others = [...this.#workers].filter(
      (one) => one.process === process && one.planId === planId,
    );
    const { max_parallel_subplans: slots, subplan_timeout_seconds: seconds } =
      this.settings.execution;
    this.expect(CAPS, others.length < slots, `${others.length + 1} workers run in ${slots} slots`);
    const isRisky = (one) => one.files.some((file) => file.endsWith('.lock'));
    this.expect(CAPS, !isRisky(job) || !others.some(isRisky), 'two risky leaves run at once');
    this.#checkWallTime(planId);
    this.#workers.add(job);
    const startMs = Date.now();
    return () => {
      this.#workers.delete(job);
      const ranMs = Date.now() - Math.max(startMs, process.thawsAtMs);
      this.expect(CAPS, ranMs <= seconds * 1000 + GRACE_MS, `${mark.name} ran for ${ranMs} ms`);
    };
  }

  /** Outside a cycle, a file is worked on only after those that it imports. */
  #checkNeeds({ leaves, follows }, leaf) {
    const { imports } = this.run.scenario;
    if (this.settings.scope.order === 'none' || leaf.amends || follows) return;
    const isOwn = ({ amends, files }, file) => !amends && files.includes(file);
    const ownerOf = (file) => [...leaves.values()].find((one) => isOwn(one, file));
    const importsOf = ({ files }) => files.flatMap((file) => imports.get(file)).map(ownerOf);
    for (const need of importsOf(leaf).filter(({ stage }) => ['open', 'failed'].includes(stage))) {
      const reached = new Set([need]);
      for (const one of reached) for (const next of importsOf(one)) reached.add(next);
      this.expect(ORDER, reached.has(leaf), `${leaf.title} runs before ${need.title}`);
    }
  }

  /** The product knows of a spell only by its facts, so each may end up to a tick later than it thinks. */
  #checkWallTime(planId) {
    const seconds = this.run.person.budget.max_wall_time_seconds;
    const spells = this.#spells.get(planId);
    if (seconds === undefined || spells.some(({ process }) => process.thawsAtMs > 0)) return;
    const slackMs = Math.max(100, seconds * 50) + GRACE_MS;
    const usedMs = spells
      .map(({ startMs, endMs, process }) => (endMs ?? process.endedAtMs ?? Date.now()) - startMs)
      .reduce((sum, ms) => sum + Math.max(0, ms - slackMs), 0);
    this.expect(
      CAPS,
      usedMs <= seconds * 1000,
      `a worker starts after ${usedMs} ms of ${seconds} s`,
    );
  }

  validationStarted(job) {
    const { cores } = this.run.scenario;
    const others = [...this.#validations].filter(({ process }) => process === job.process);
    this.expect(
      CAPS,
      others.length < cores,
      `${others.length + 1} validations run on ${cores} cores`,
    );
    this.#validations.add(job);
    return () => this.#validations.delete(job);
  }

  released(wasInUse) {
    this.expect(REST, wasInUse, 'a workspace is released twice');
  }

  stored(process, history, { timeMs, fact: { type, data } }) {
    const spells = this.#spells.get(history.id) ?? [];
    this.#spells.set(history.id, spells);
    if (type === 'PLAN_ACTIVATED') spells.push({ process, startMs: timeMs });
    else if (history.state !== 'ACTIVE' && spells.at(-1)?.process === process)
      spells.at(-1).endMs ??= timeMs;

    const cap = this.run.person.budget.max_file_writes ?? Infinity;
    this.expect(
      CAPS,
      history.fileWrites <= cap,
      `${history.fileWrites} files are written, of ${cap}`,
    );

    // The product turns a bug into a failure or a notice where it can.
    const { kind, code, message } = data.failure ?? data.reason ?? data.refusal ?? {};
    const isOurs = message?.includes(BROKEN_GIT) || IS_FOR_GOOD.test(message);
    if (kind === 'system' || code === 'system_failed')
      this.expect(REST, isOurs, `${type}: ${message}`);
    if (type === 'NOTICE')
      this.expect(REST, !/not recorded|without memory/.test(data.message), data.message);
  }

  /** No timer is left, so nothing more will happen unless the person does it. */
  quiet() {
    const { processes, store } = this.run;
    for (const { isAlive, deed, endedAtMs, workspaces } of processes) {
      if (!isAlive || !deed || deed === 'subscribe') continue;
      this.expect(
        REST,
        endedAtMs !== undefined,
        `${deed} waits for something that will never come`,
      );
      this.expect(REST, workspaces.size === 0, `${deed} has left a workspace in use`);
    }
    for (const id of this.run.histories.keys())
      this.expect(REST, store.writerOf(id) === null, 'a lease was never released');
  }

  /** A subscriber or an observer has heard this after the event `lastSeq`. */
  heard({ plan_id, seq, type }, lastSeq = seq - 1) {
    const stored = this.run.histories.get(plan_id).types[seq - 1];
    const isStored = stored === (type === 'CUSTOM' ? 'EVENT_PUBLISHED' : type);
    this.expect(
      ORDER,
      isStored && seq === lastSeq + 1,
      `${type} is heard as ${seq}, after ${lastSeq}`,
    );
  }
}
