import { fromPromise, type PromiseActorLogic } from 'xstate';

import { must } from '../domain/collections.js';
import type { PlanFact } from '../domain/facts.js';
import { Gate } from '../domain/gate/gate.js';
import { findingFact, graded, type Suspicion } from '../domain/prevention/findings.js';
import { isOnRecord } from '../domain/records/findings.js';
import type { PlanRecord } from '../domain/records/plan.js';
import { writeCheck, type WriteCheck } from '../domain/scope.js';
import type { Settings } from '../domain/settings/schema.js';
import type { Failure, Leaf } from '../domain/work.js';
import type { Repository } from '../services/git/repository.js';
import type { CommandJob, CommandRun, EnclosedPlace, Enclosure } from '../services/shell/shell.js';
import type { TakeOptions, Workspace, WorkspacePool } from '../services/workspace/workspace.js';
import { Kit } from './agent/kit.js';
import { Secrets } from './agent/secrets.js';
import { Gatekeeper } from './gatekeeper.js';
import type { PlanWriter } from './plan-writer.js';
import { planEnclosure } from './plan-enclosure.js';
import type { Services } from './services.js';

/** What the effects of one hosted plan share, and the list of those that are at work. */
export class Workshop {
  readonly #running = new Map<Promise<unknown>, AbortController>();
  readonly #enclosure = planEnclosure(this);
  readonly kit = new Kit(this);
  readonly secrets = new Secrets(this);
  #writeCheck: { settings: Settings; check: WriteCheck } | undefined;
  #repository: Promise<Repository> | undefined;
  #pool: Promise<WorkspacePool> | undefined;
  #gatekeeper: Promise<Gatekeeper> | undefined;

  constructor(
    readonly services: Services,
    readonly writer: PlanWriter,
  ) {}

  get record(): PlanRecord {
    return this.writer.record;
  }

  get settings(): Settings {
    return this.record.status.config.settings;
  }

  /** Opened on first use: a plan can be cancelled even when its repository is gone. */
  repository(): Promise<Repository> {
    return (this.#repository ??= this.services.openRepository(must(this.record.repository)));
  }

  gatekeeper(): Promise<Gatekeeper> {
    const { record, services, writer } = this;
    const open = async (): Promise<Gatekeeper> => {
      const [{ root }, sandbox] = await Promise.all([
        this.repository(),
        services.sandbox.status(this.settings.sandbox),
      ]);
      return new Gatekeeper(new Gate(record, { root, ...services.whereabouts, sandbox }), writer);
    };
    return (this.#gatekeeper ??= open());
  }

  /** Judges paths against a leaf's write scope, which the strategist may have widened since the start. */
  checkWrites(leaf: Leaf, written: readonly string[]): Failure | null {
    const { settings } = this;
    if (this.#writeCheck?.settings !== settings)
      this.#writeCheck = { settings, check: writeCheck(settings.scope) };
    return this.#writeCheck.check(leaf, written);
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

  pool(): Promise<WorkspacePool> {
    const setupEnclosure: Enclosure = (visit) => this.#enclosure({ ...visit, network: true });
    const options = { planId: this.record.id, fence: this.writer.fence, setupEnclosure };
    return (this.#pool ??= this.repository().then((repository) =>
      this.services.workspaces.open(repository, { ...options, settings: this.settings.workspace }),
    ));
  }

  async inWorkspace<T>(
    commit: string,
    options: TakeOptions,
    work: (workspace: Workspace) => Promise<T>,
  ): Promise<T> {
    const workspace = await (await this.pool()).take(commit, options);
    return work(workspace).finally(() => workspace.release());
  }

  /** Where the plan's commands run, with what they may want to know in their environment. */
  placeIn(
    { path, env, launcher, stages }: Workspace,
    about: { leaf?: Leaf; group?: string | null } = {},
  ): EnclosedPlace {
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
      enclosure: this.#enclosure,
    };
  }

  /** Runs one of the plan's commands. What a model's code prints may be a secret that it has read. */
  async run(command: string, job: CommandJob): Promise<CommandRun> {
    const run = await this.services.shell.run(command, job);
    return { ...run, output: (await this.secrets.redactor())(run.output) };
  }

  /** An effect for a machine. It starts once the facts before it are durable. */
  effect<Output, Input>(
    work: (shop: Workshop, signal: AbortSignal, input: Input) => Promise<Output>,
  ): PromiseActorLogic<Output, Input> {
    return fromPromise(({ input, signal }) =>
      this.track(signal, async (signal) => {
        await this.writer.flushed();
        signal.throwIfAborted();
        return work(this, signal, input);
      }),
    );
  }

  /** XState abandons the work of a state that it leaves. This keeps hold of it, for `settle`. */
  track<T>(signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const controller = new AbortController();
    signal.addEventListener('abort', () => controller.abort());
    return this.trackWith(controller, work);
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

  /** Leaves no process and no workspace behind, also none of an earlier host. */
  async close(): Promise<void> {
    await this.settle();
    await this.kit.close();
    await (await this.#pool?.catch(() => undefined))?.close();
    await (await this.#repository?.catch(() => undefined))?.close();
    await this.services.workspaces.sweep(this.record.id, this.writer.fence);
  }
}
