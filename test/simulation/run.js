// One run: the real operations, host, actors, machines, gate and records, in a world made from a seed.
import { createHash } from 'node:crypto';

import { Problem } from '#dist/domain/problem.js';
import { foldPlan, newPlanRecord } from '#dist/domain/records/plan.js';
import { reportOf } from '#dist/domain/views/report.js';
import { treeOf } from '#dist/domain/views/tree.js';
import { runtimeOn, wire } from '#dist/runtime.js';
// The product loads these on first use, which would take real time.
import '#dist/actors/memory/plan-memory.js';
import '#dist/actors/memory/study.js';

import { checkEnding } from './checks/ending.js';
import { History } from './checks/history.js';
import { checkLanding } from './checks/landing.js';
import { REST } from './checks/promises.js';
import { Checks } from './checks/running.js';
import { Clock, Process } from './clock.js';
import { commandsFor, junkOf, Marks } from './commands.js';
import { Dice } from './dice.js';
import { Git, repositoryFor, ROOT } from './git.js';
import { BROKEN_GIT, Mishaps, staleResults } from './mishaps.js';
import { Person, takeoversFor } from './person.js';
import { scenarioOf } from './scenario.js';
import { Store } from './store.js';

/** The person takes this many steps while things go wrong, and then gets so many more. */
const TROUBLED_STEPS = 4;
const CALM_STEPS = 40;
const MAX_VIRTUAL_MS = 10 * 60_000;
const MAX_TURNS = 300_000;

const nothing = async () => [];
const NO_MEMORY = { put: nothing, remove: nothing, list: nothing, search: nothing };
const NO_CONFIG = { forPlan: async () => ({ levels: [], profiles: [] }) };

export class Run {
  clock = new Clock();
  marks = new Marks();
  processes = [];
  histories = new Map();
  /** The last result of each leaf. */
  pastResults = new Map();
  /** Each tree that has passed a validation, after the stage of that. */
  passedTrees = new Set();
  /** How often each mishap was injected, and each outcome and fact was reached. */
  counts = {};
  /** The first promise that was broken. */
  failure = null;
  #turns = 0;

  /** `say` hears each step. */
  constructor(seed, say) {
    this.say = say;
    this.dice = new Dice(seed);
    this.scenario = scenarioOf(this.dice);
    const paths = this.scenario.files.flatMap((file) => [file, junkOf(file)]);
    this.git = new Git(new Map([...paths, 'shared', 'notes'].map((path) => [path, 'old'])));
    this.mishaps = new Mishaps(this);
    this.store = new Store(this.mishaps);
    this.person = new Person(this);
    this.checks = new Checks(this);
  }

  async toItsEnd() {
    const { scenario, mishaps, person, dice } = this;
    this.log(() => JSON.stringify({ ...scenario, imports: [...scenario.imports] }));
    const takenUp = new Set();
    const isOpen = ({ id, state, outcome }) =>
      state !== 'TERMINATED' ||
      (outcome === 'partial' && !takenUp.has(id) && takenUp.add(id) && dice.chance(0.5));
    for (let step = 0; ; step++) {
      if (step === TROUBLED_STEPS) mishaps.calm();
      const reports = [...this.histories.keys()].map((id) => this.store.streams.get(id).summary);
      const open = reports.find(isOpen);
      if (reports.length > 0 && !open) break;
      const isInTime = step < TROUBLED_STEPS + CALM_STEPS;
      if (!this.expect(REST, isInTime, `it stays ${open?.state}: ${open?.reason}`)) return;
      mishaps.network.after(1, () => (open ? person.attend(open) : person.start()));
      await this.#untilQuiet();
      if (this.failure) return;
    }
    for (const history of this.histories.values())
      checkEnding(this, history, this.#read(history.id));
  }

  /** Tells two runs apart if any fact, its time, or the branch differs. */
  get digest() {
    const hash = createHash('sha256').update(this.git.tip);
    for (const { entries } of this.store.streams.values()) hash.update(JSON.stringify(entries));
    return hash.digest('hex').slice(0, 16);
  }

  expect(check, holds, message) {
    if (!holds) this.failure ??= { check, message };
    return holds;
  }

  count(kind, name) {
    const key = `${kind}: ${name}`;
    this.counts[key] = (this.counts[key] ?? 0) + 1;
    if (kind === 'injected') this.log(() => key);
  }

  log(line) {
    if (!this.failure)
      this.say?.(`${this.clock.elapsedMs} ms, process ${this.clock.current?.pid ?? 0}: ${line()}`);
  }

  spawn() {
    const process = new Process(this.clock, this.processes.length);
    this.processes.push(process);
    return process;
  }

  kill(process) {
    this.log(() => `process ${process.pid} is killed`);
    process.isAlive = false;
    process.endedAtMs ??= Date.now();
  }

  /** Runs `work` with a runtime, in a new process. */
  call(deed, work) {
    const process = Object.assign(this.spawn(), { deed, interrupt: new AbortController() });
    const runtime = this.#runtimeIn(process);
    const observer = (events) => events.forEach((event) => this.checks.heard(event));
    const watch = { signal: process.interrupt.signal, ...(this.dice.chance(0.1) && { observer }) };
    process.after(0, async () => {
      this.log(() => `starts ${deed}`);
      try {
        await work(runtime, watch);
        this.count('done', deed);
      } catch (error) {
        const isExpected =
          error.code === 'journal_failed' ? process.mayFail : error.code !== 'system_failed';
        const isRefusal = (error instanceof Problem && isExpected) || error.message === BROKEN_GIT;
        this.expect(REST, isRefusal, `${deed} throws ${error.stack}`);
        this.count('refused', error.code ?? 'broken git');
        this.log(() => `${deed} is refused: ${error.message}`);
      }
      process.endedAtMs ??= Date.now();
      this.log(() => `ends ${deed}`);
    });
  }

  stored(process, planId, entries) {
    if (!this.histories.has(planId)) this.#greet(planId);
    const history = this.histories.get(planId);
    for (const entry of entries) {
      const { type, data, subplan_id = '' } = entry.fact;
      this.log(
        () =>
          `${planId} ${entry.seq} ${type} ${subplan_id} ${JSON.stringify({ ...data, config: undefined })}`,
      );
      this.count('fact', type);
      if (type.startsWith('PLAN_') && (data.outcome ?? data.reason))
        this.count('outcome', data.outcome ?? data.reason.code);
      if (type === 'ATTEMPT_FAILED') this.count('failure', data.failure.kind);
      history.hear(entry);
      this.checks.stored(process, history, entry);
    }
  }

  land(planId, commit) {
    checkLanding(this, planId, this.git.tip, commit);
    this.git.tip = commit;
    this.log(() => `the branch moves to ${commit}`);
  }

  #greet(planId) {
    this.histories.set(planId, new History(this, planId));
    if (!this.dice.chance(0.1)) return;
    this.call('subscribe', async ({ events }) => {
      let lastSeq = 0;
      for await (const event of events.subscribe(planId)) this.checks.heard(event, lastSeq++);
    });
  }

  async #untilQuiet() {
    const isEndless = () => ++this.#turns > MAX_TURNS || this.clock.elapsedMs > MAX_VIRTUAL_MS;
    const isQuiet = await this.clock.runOut(() => this.failure !== null || isEndless());
    if (this.expect(REST, isQuiet, 'a process never ends')) this.checks.quiet();
  }

  #read(id) {
    const { entries, summary } = this.store.streams.get(id);
    const [first, ...rest] = entries;
    const record = newPlanRecord(id, first);
    for (const entry of rest) foldPlan(record, entry);
    return { report: summary, replayed: reportOf(record), tree: treeOf(record) };
  }

  #runtimeIn(process) {
    const { scenario, mishaps } = this;
    const wiring = wire({
      ...{ home: '/simulated/home', cwd: ROOT, env: {}, memory: NO_MEMORY },
      machine: {
        cores: scenario.cores,
        freeMemoryBytes: () => (mishaps.strikes('tight') ? 0 : 2 ** 40),
      },
      services: commandsFor(this, process),
      inspect: scenario.rates.stale > 0 ? staleResults(this) : undefined,
    });
    const repository = repositoryFor(this, process);
    const importsOf = (path, paths) =>
      new Map(
        scenario.imports
          .get(path)
          ?.filter((one) => paths.includes(one))
          .map((one) => [one, 1]),
      );
    Object.assign(wiring.context.services, this.store.connect(process), {
      cluster: async () => null,
      openRepository: async () => repository,
      async scanImports(_, files) {
        const paths = files.map(({ path }) => path);
        return new Map(paths.map((path) => [path, importsOf(path, paths)]));
      },
      readEnvFiles: nothing,
      ownTools: nothing,
      sandbox: { status: async () => 'on' },
      vm: { hasImage: () => false },
      whereabouts: { home: '/simulated/user', realPath: (path) => path },
    });
    Object.assign(wiring.context, {
      configFiles: () => NO_CONFIG,
      gitVersion: async () => '99',
      takeovers: takeoversFor(this),
    });
    return runtimeOn(wiring);
  }
}
