import type { AttemptInput, AttemptResult } from '../../domain/attempt.js';
import type { Hearing } from '../../domain/cluster/tasks.js';
import { must, narrow } from '../../domain/collections.js';
import type { PlanFact } from '../../domain/facts.js';
import { requests } from '../../domain/gate/requests.js';
import {
  deletionsOf,
  pathsAfter,
  pathsBefore,
  skippedBy,
  UNTOUCHED,
  type Footprint,
} from '../../domain/paths.js';
import { fillingsOf, lacksOutput, runsOncePerFile } from '../../domain/placeholders.js';
import { findingFact } from '../../domain/prevention/findings.js';
import { changeRef } from '../../domain/refs.js';
import type { Validation } from '../../domain/settings/schema.js';
import { isAgent, workerName } from '../../domain/settings/workers.js';
import {
  plainFailure,
  type Change,
  type Failure,
  type Paths,
  type Subject,
} from '../../domain/work.js';
import type { AgentOutput } from '../../machines/agent-setup.js';
import type { Work } from '../../machines/attempt.js';
import type { CommandRun } from '../../services/shell/shell.js';
import type { Workspace } from '../../services/workspace/workspace.js';
import { Draft } from '../agent/draft.js';
import { LeafAgent, type Posting } from '../agent/leaf-agent.js';
import type { Workbench } from '../workbench.js';
import { objectionsTo } from './aftermath.js';
import { pathsFor } from './command-paths.js';
import { runFunction } from './function-run.js';
import { checkChange } from './invariants.js';
import { resultOfNoChange } from './no-change.js';
import { startOf } from './starting.js';
import { failureOf, validate } from './validation.js';

const failed = (failure: Failure): AttemptResult => ({ kind: 'failed', failure, change: null });

/** The effects of one attempt, and what it holds between them. */
export class AttemptRun {
  readonly #stop = new AbortController();
  readonly #running = new Set<Promise<unknown>>();
  readonly #facts: PlanFact[] = [];
  #workspace: Workspace | undefined;
  #base: string;
  /** What its workspace holds before any work: the base, unless the leaf was corrected. */
  #start: string;
  /** What the worker is given: the leaf's paths, without those that already meet the goal. */
  #paths: Paths;
  #draft: Draft | undefined;
  #agent: LeafAgent | undefined;
  #change: Change | undefined;
  /** Nothing has run in the workspace since its change was captured. */
  #isAsCaptured = false;
  #freeCore: (() => void) | undefined;

  constructor(
    private readonly shop: Workbench,
    private readonly input: AttemptInput,
  ) {
    this.#base = this.#start = input.base;
    this.#paths = pathsBefore(input.leaf);
  }

  /** Runs a step so that `release` can stop it and wait for it. */
  step<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return this.#hold(this.shop.trackWith(this.#stop, work));
  }

  #hold<T>(step: Promise<T>): Promise<T> {
    const forget = (): boolean => this.#running.delete(step);
    this.#running.add(step);
    step.then(forget, forget);
    return step;
  }

  async takeWorkspace(signal: AbortSignal): Promise<boolean> {
    await this.shop.writer.flushed();
    signal.throwIfAborted();
    this.#base = await this.shop.premises.groundwork.baseOf(this.input);
    this.#start = await startOf(this.shop, this.input, this.#base);
    if (isAgent(this.input.worker))
      this.#draft = await Draft.open(this.shop, this.input, this.#base, this.#start);
    const commit = this.#draft?.snapshot ?? this.#start;
    this.#workspace = await (await this.shop.pool()).take(commit, { signal });
    const { start, by_hand } = this.input.leaf;
    return commit !== this.#base || (start ?? by_hand) !== undefined;
  }

  async probeGoal(signal: AbortSignal): Promise<{ isMet: boolean; durationMs: number }> {
    const startMs = performance.now();
    const goal = must(this.input.goal);
    const { subjects, outputs } = pathsAfter(this.input.leaf, UNTOUCHED);
    const probes = runsOncePerFile(must(goal.run)) ? subjects.map((one) => [one]) : [subjects];
    const unmet: Subject[][] = [];
    for (const probe of probes) {
      const paths = { subjects: probe, outputs, base: this.#base };
      const canRun = fillingsOf(must(goal.run), paths).length > 0;
      const hearing: Hearing = { stage: 'goal', validations: [goal], changes: [paths] };
      if (!canRun || (await this.#hear(hearing, signal))) unmet.push(probe);
    }
    const isMet = probes.length > 0 && unmet.length === 0;
    this.#paths = { ...this.#paths, subjects: unmet.flat() };
    // What the probe wrote is no work of the leaf's.
    if (!isMet) await must(this.#workspace).reset(this.#base, signal);
    return { isMet, durationMs: Math.round(performance.now() - startMs) };
  }

  get agent(): LeafAgent {
    const step: Posting['step'] = (signal, work) => this.#hold(this.shop.track(signal, work));
    const worker = narrow(this.input.worker, 'model');
    return (this.#agent ??= new LeafAgent(this.shop, { ...this.#posting, worker, step }));
  }

  debriefAgent(output: AgentOutput): Work {
    return this.#workOf(this.agent.resultOf(output), output.durationMs);
  }

  async runWorker(signal: AbortSignal): Promise<Work> {
    const worker = narrow(this.input.worker, 'command', 'function', 'agent');
    if (worker.kind === 'command') return this.#runCommand(worker.run, signal);
    if (worker.kind === 'function') return this.#runFunction(worker.function, signal);
    const { OutsideRun } = await import('./outside-run.js');
    const startMs = performance.now();
    const result = await new OutsideRun(this.shop, { ...this.#posting, worker }).run(signal);
    return this.#workOf(result, Math.round(performance.now() - startMs));
  }

  get #posting(): Omit<Posting, 'worker' | 'step'> {
    const [draft, workspace] = [must(this.#draft), must(this.#workspace)];
    return { attempt: this.input, paths: this.#paths, draft, workspace };
  }

  /** A model or an agent has no exit code, so it gets that of a command which had done the same. */
  #workOf(result: AttemptResult | null, durationMs: number): Work {
    const exitCode = result === null ? 0 : result.kind === 'failed' ? 1 : null;
    this.#noteRun({ exitCode, durationMs, output: '' });
    return { result, durationMs };
  }

  async #runCommand(command: string, signal: AbortSignal): Promise<Work> {
    const [{ leaf }, workspace] = [this.input, must(this.#workspace)];
    const paths = await pathsFor(command, workspace, [{ base: this.#originals, ...this.#paths }]);
    if (fillingsOf(command, paths).length === 0) {
      const message = `the leaf has no path for a placeholder of \`${command}\``;
      return { durationMs: 0, result: failed(plainFailure('worker', message)) };
    }
    // The merge queue runs one step at a time. Behind many workers, it would end long after them.
    const job = { place: this.shop.placeIn(workspace, { leaf }), paths, signal, yields: true };
    let run = await this.shop.run(command, job);
    if (run.exitCode && (await workspace.liftLimit(run.output, signal)))
      run = await this.shop.run(command, job);
    return this.#workAfter(
      run,
      `the ${leaf.step ? 'step' : 'worker'} failed with exit code ${run.exitCode}`,
    );
  }

  async #runFunction(name: string, signal: AbortSignal): Promise<Work> {
    const changes = [{ base: this.#originals, ...this.#paths }];
    const call = {
      workspace: must(this.#workspace),
      changes,
      about: { leaf: this.input.leaf },
      signal,
    };
    return this.#workAfter(await runFunction(this.shop, 'workers', name, call), 'the worker threw');
  }

  /** `message` is for a run that has failed. */
  #workAfter(run: CommandRun, message: string): Work {
    this.#noteRun(run);
    const result = run.exitCode === 0 ? null : failed(failureOf(this.shop, 'worker', message, run));
    return { durationMs: run.durationMs, result };
  }

  #noteRun({ exitCode: exit_code, durationMs: duration_ms, output }: CommandRun): void {
    const [name, log] = [workerName(this.input.worker), this.shop.writer.keepLog(output)];
    this.#facts.push({ type: 'WORKER_RAN', data: { name, exit_code, duration_ms, log } });
  }

  async captureChange(signal: AbortSignal): Promise<AttemptResult> {
    const { leaf, epoch } = this.input;
    const capture = await must(this.#workspace).capture(
      changeRef(this.shop.record.id, leaf.id, epoch),
      signal,
      this.#base,
    );
    // An agent may have a call still under way.
    this.#isAsCaptured = this.input.worker.kind === 'command' && this.#originals === this.#base;
    if (!capture) return resultOfNoChange(this.shop, this.input, this.#base, this.#paths);
    const { commit, written } = capture;
    const own = this.#originals === this.#base ? capture : await this.#captureOwn(signal);
    const paths = pathsAfter(leaf, own);
    const deletions = deletionsOf(capture, paths);
    const footprint = requests.footprint(
      leaf,
      leaf.step ? 'the step' : 'the worker',
      capture,
      deletions,
    );
    const violation = (await this.shop.gatekeeper()).violationIn(footprint);
    if (violation) return { kind: 'halted', violation };
    const change = {
      base: this.#base,
      commit,
      ...(own !== capture && { originals: this.#originals }),
      writes: written.length,
      skipped: skippedBy(leaf, capture),
      deletions,
      ...paths,
    };
    this.#change = change;
    const isChosen = isAgent(this.input.worker);
    const aftermath = { leaf, base: this.#base, capture, isChosen, stage: 'change' as const };
    const [objection] = await objectionsTo(this.shop, aftermath);
    if (!objection) return { kind: 'changed', change };
    this.#facts.push(this.shop.factOf(objection));
    return { kind: 'failed', failure: plainFailure('scope', objection.message), change };
  }

  get #originals(): string {
    const { start, by_hand } = this.input.leaf;
    return start?.kind === 'undo' && !by_hand ? this.#start : this.#base;
  }

  /** What the worker did, apart from the earlier change that was taken back for it. */
  async #captureOwn(signal: AbortSignal): Promise<Footprint> {
    const { leaf, epoch } = this.input;
    const ref = `${changeRef(this.shop.record.id, leaf.id, epoch)}-own`;
    return (await must(this.#workspace).capture(ref, signal, this.#start)) ?? UNTOUCHED;
  }

  /** The checks judge the change, and not what else the worker left in its workspace. */
  async prepareChecks(signal: AbortSignal): Promise<undefined> {
    this.#isAsCaptured = false;
    await must(this.#workspace).reset(this.#change?.commit ?? this.#base, signal);
    this.#freeCore = await this.shop.takeCore(must(this.#workspace), signal);
  }

  async runChecks(signal: AbortSignal): Promise<Failure | null> {
    const { goal, checks, leaf } = this.input;
    const change = this.#change;
    const paths = change ?? { ...pathsAfter(leaf, UNTOUCHED), base: this.#base };
    if (goal?.run && lacksOutput(goal.run, paths)) {
      return plainFailure('goal', 'the goal is not met: it needs an output, and none was written');
    }
    const changes = [paths];
    const missed =
      goal && (await this.#hear({ stage: 'goal', validations: [goal], changes }, signal));
    if (missed) {
      const cause = change
        ? 'the goal is not met'
        : 'the worker changed nothing, and the goal is not met';
      return { ...missed, kind: 'goal', message: `${cause}: ${missed.message}` };
    }
    return change ? this.#hear({ stage: 'leaf', validations: checks, changes }, signal) : null;
  }

  async inspectChange(signal: AbortSignal): Promise<AttemptResult> {
    const change = must(this.#change);
    const run = async (check: Validation): Promise<Failure | null> => {
      await this.prepareChecks(signal);
      return this.#hear({ stage: 'leaf', validations: [check], changes: [change] }, signal);
    };
    // A model that judges needs no core.
    this.#dropCore();
    const { result, findings } = await checkChange(this.shop, signal, this.input, {
      change,
      run: (check) => run(check).finally(() => this.#dropCore()),
    });
    this.#facts.push(...findings.map(findingFact));
    return result;
  }

  #dropCore(): void {
    this.#freeCore?.();
    this.#freeCore = undefined;
  }

  async release(): Promise<PlanFact[]> {
    if (this.#running.size > 0) {
      this.#stop.abort();
      await Promise.allSettled(this.#running);
    }
    this.#dropCore();
    if (this.#workspace) this.shop.release(this.#workspace, { isAsCaptured: this.#isAsCaptured });
    return this.#facts;
  }

  async #hear(hearing: Hearing, signal: AbortSignal): Promise<Failure | null> {
    const record = (fact: PlanFact): void => void this.#facts.push(fact);
    const sitting = { workspace: must(this.#workspace), signal, record };
    const about = { leaf: this.input.leaf };
    return (await validate(this.shop, [{ ...hearing, about }], sitting)).objection?.failure ?? null;
  }
}
