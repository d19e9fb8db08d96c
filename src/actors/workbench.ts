import type { PlanFact } from '../domain/facts.js';
import type { Tier } from '../domain/gate/tier.js';
import type { Recollection, Reminder } from '../domain/memory/recall.js';
import { findingFact, graded, type Suspicion } from '../domain/prevention/findings.js';
import type { PlanExcerpt } from '../domain/records/excerpt.js';
import { isOnRecord } from '../domain/records/findings.js';
import type { Settings } from '../domain/settings/schema.js';
import type { Failure, Leaf } from '../domain/work.js';
import type { Repository } from '../services/git/repository.js';
import type { CommandJob, CommandRun, EnclosedPlace } from '../services/shell/shell.js';
import type { TakeOptions, Workspace, WorkspacePool } from '../services/workspace/workspace.js';
import type { Kit } from './agent/kit.js';
import type { Secrets } from './agent/secrets.js';
import type { Keeper } from './keeper.js';
import type { Pen } from './plan-writer.js';
import type { Premises } from './premises.js';
import type { Services } from './services.js';

/** What an effect has that may run on a node as well as on the host, and the list of those at work. */
export abstract class Workbench {
  readonly #running = new Map<Promise<unknown>, AbortController>();

  constructor(
    readonly services: Services,
    readonly writer: Pen,
    readonly premises: Premises,
  ) {}

  abstract gatekeeper(): Promise<Keeper>;

  /** What the memory of the plan's user and project has for a leaf, or for the strategist. */
  abstract recall(
    leaf: Leaf | null,
    reminder: Reminder,
    signal: AbortSignal,
  ): Promise<Recollection[]>;

  get record(): PlanExcerpt {
    return this.writer.record;
  }

  get settings(): Settings {
    return this.record.status.config.settings;
  }

  get kit(): Kit {
    return this.premises.kit;
  }

  get secrets(): Secrets {
    return this.premises.secrets;
  }

  repository(): Promise<Repository> {
    return this.premises.repository();
  }

  pool(): Promise<WorkspacePool> {
    return this.premises.pool();
  }

  checkWrites(leaf: Leaf, written: readonly string[]): Failure | null {
    return this.premises.checkWrites(leaf, written);
  }

  /** Puts what a layer has found on record, unless it is there. */
  raise(leaf: { id: string } | null, suspicion: Suspicion): void {
    if (!isOnRecord(this.record.findings, leaf?.id ?? null, suspicion))
      this.writer.writeFor(leaf, this.factOf(suspicion));
  }

  factOf(suspicion: Suspicion): PlanFact {
    return findingFact(graded(suspicion, this.record.status.config.profile));
  }

  async readLog(id: string | null | undefined): Promise<string> {
    return (id && (await this.services.journal.readBody(this.record.id, id))) ?? '';
  }

  async inWorkspace<T>(
    commit: string,
    options: TakeOptions,
    work: (workspace: Workspace) => Promise<T>,
  ): Promise<T> {
    const workspace = await (await this.pool()).take(commit, options);
    return work(workspace).finally(() => this.release(workspace));
  }

  /** Hands a workspace back, and with it any claim on the VM. */
  release(workspace: Workspace, options?: Parameters<Workspace['release']>[0]): void {
    this.premises.vm?.release(workspace);
    workspace.release(options);
  }

  /** Resolves to the way to free it. No core is held during a wait for the VM, whose holder may need one. */
  async takeCore(workspace: Workspace, signal: AbortSignal): Promise<() => void> {
    if (this.premises.demandsVm)
      await (await this.premises.openVm()).seatOf(workspace).catchUp(signal);
    return this.services.cores.take(signal);
  }

  /** Where the plan's commands run, with what they may want to know in their environment. `tier` is the gate's word on one call. */
  placeIn(
    workspace: Workspace,
    about: { leaf?: Leaf; group?: string | null } = {},
    tier?: Tier,
  ): EnclosedPlace {
    const [{ path, env, launcher, stages }, { premises }] = [workspace, this];
    // A tool that runs in-process may still start a command, which then is like any other of the plan.
    const isInVm = tier && tier !== 'in-process' ? tier === 'vm' : premises.demandsVm;
    const { leaf, group = leaf?.group } = about;
    const variables = {
      CLEVERAGENTS_PLAN_ID: this.record.id,
      CLEVERAGENTS_GOAL: this.record.goal,
      CLEVERAGENTS_SUBPLAN_ID: leaf?.id,
      CLEVERAGENTS_GROUP: group ?? undefined,
      CLEVERAGENTS_TASK: leaf?.task?.id,
      CLEVERAGENTS_PROMPT: leaf?.task?.prompt,
      CLEVERAGENTS_GUIDANCE: leaf?.guidance?.join('\n'),
    };
    return {
      path,
      launcher,
      stages,
      env: this.secrets.withheldFrom(env),
      variables,
      enclosure: isInVm
        ? async (visit) => (await premises.openVm()).enter(visit, workspace, leaf)
        : premises.enclosure,
    };
  }

  /** Runs one of the plan's commands. What a model's code prints may be a secret that it has read. */
  async run(command: string, job: CommandJob): Promise<CommandRun> {
    const run = await this.services.shell.run(command, job);
    return { ...run, output: (await this.secrets.redactor())(run.output) };
  }

  /** XState abandons the work of a state that it leaves. This keeps hold of it, for `settle`. */
  track<T>(signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const controller = new AbortController();
    const stop = (): void => controller.abort();
    if (signal.aborted) stop();
    signal.addEventListener('abort', stop);
    // A job on a node has one signal for all that it asks of its host.
    return this.trackWith(controller, work).finally(() =>
      signal.removeEventListener('abort', stop),
    );
  }

  trackWith<T>(controller: AbortController, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const result = work(controller.signal).finally(() => this.#running.delete(result));
    this.#running.set(result, controller);
    return result;
  }

  /** Stops whatever is still at work, and waits until it has ended. */
  async settle(): Promise<undefined> {
    for (const controller of this.#running.values()) controller.abort();
    await Promise.allSettled(this.#running.keys());
  }
}
