import { must } from '../../domain/collections.js';
import type { PlanFact } from '../../domain/facts.js';
import { changeRef } from '../../domain/refs.js';
import type { WriteCheck } from '../../domain/scope.js';
import type { Change, Failure } from '../../domain/work.js';
import type { AttemptInput, AttemptResult } from '../../machines/attempt.js';
import type { CommandJob } from '../../services/shell/shell.js';
import type { Workspace } from '../../services/workspace/workspace.js';
import type { Workshop } from '../workshop.js';
import { failureOf, validate } from './validation.js';

/** The effects of one attempt, and what it holds between them. */
export class AttemptRun {
  readonly #steps: Promise<unknown>[] = [];
  readonly #facts: PlanFact[] = [];
  #workspace: Workspace | undefined;
  #change: Change | undefined;
  #freeCore: (() => void) | undefined;

  constructor(
    private readonly shop: Workshop,
    private readonly input: AttemptInput,
    private readonly checkWrites: WriteCheck,
  ) {}

  /** Runs a step so that `release` can wait for it. */
  step<T>(signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const result = this.shop.track(signal, work);
    this.#steps.push(result);
    return result;
  }

  async takeWorkspace(signal: AbortSignal): Promise<undefined> {
    await this.shop.writer.flushed();
    signal.throwIfAborted();
    this.#workspace = await (await this.shop.pool()).take(this.input.base, { signal });
  }

  async runWorker(signal: AbortSignal): Promise<{ failure: Failure | null; durationMs: number }> {
    const { services, writer } = this.shop;
    const worker = services.worker(this.input.worker);
    const run = await worker.run(this.#job(this.input.files, signal));
    const { exitCode, durationMs } = run;
    const log = writer.keepLog(run.output);
    const data = { name: worker.name, exit_code: exitCode, duration_ms: durationMs, log };
    this.#facts.push({ type: 'WORKER_RAN', data });
    const message = `the worker failed with exit code ${exitCode}`;
    return {
      durationMs,
      failure: exitCode === 0 ? null : failureOf(this.shop, 'worker', message, run),
    };
  }

  async captureChange(): Promise<AttemptResult> {
    const { leafId, epoch, base } = this.input;
    const ref = changeRef(this.shop.record.id, leafId, epoch);
    const capture = await must(this.#workspace).capture({ files: this.input.files, ref });
    if (!capture) return { kind: 'unchanged' };
    const { commit, files, written } = capture;
    const change = (this.#change = { base, commit, files, writes: written.length });
    const failure = this.checkWrites(this.input, written);
    return failure ? { kind: 'failed', failure, change } : { kind: 'changed', change };
  }

  /** The checks judge the change, and not what else the worker left in its workspace. */
  async takeCore(signal: AbortSignal): Promise<undefined> {
    await must(this.#workspace).reset(must(this.#change).commit, signal);
    this.#freeCore = await this.shop.services.cores.take(signal);
  }

  async runChecks(signal: AbortSignal): Promise<Failure | null> {
    const objection = await validate(this.shop, this.input.checks, {
      ...this.#job(must(this.#change).files, signal),
      stage: 'leaf',
      record: (fact) => this.#facts.push(fact),
    });
    return objection?.failure ?? null;
  }

  async release(): Promise<PlanFact[]> {
    await Promise.allSettled(this.#steps);
    this.#freeCore?.();
    this.#workspace?.release();
    return this.#facts;
  }

  #job(files: readonly string[], signal: AbortSignal): CommandJob {
    return { place: this.shop.placeIn(must(this.#workspace), this.input.leafId), files, signal };
  }
}
