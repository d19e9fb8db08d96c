import { fromPromise, type PromiseActorLogic } from 'xstate';

import { userOf } from '../domain/access/caller.js';
import type { TaskInput, TaskKind, TaskOutput } from '../domain/cluster/tasks.js';
import { Gate } from '../domain/gate/gate.js';
import type { Recollection, Reminder } from '../domain/memory/recall.js';
import type { PlanRecord } from '../domain/records/plan.js';
import type { Leaf } from '../domain/work.js';
import type { Dispatcher } from './cluster/dispatcher.js';
import { Gatekeeper } from './gatekeeper.js';
import type { PlanMemory } from './memory/plan-memory.js';
import { TrustWatch } from './habits/trust.js';
import { openPlanRepository } from './plan-repository.js';
import type { PlanWriter, WriterListener } from './plan-writer.js';
import { Premises } from './premises.js';
import type { Services } from './services.js';
import { Workbench } from './workbench.js';

/** Work that needs a workspace and belongs to no attempt. */
export type Task<Kind extends TaskKind> = (
  bench: Workbench,
  signal: AbortSignal,
  input: TaskInput<Kind>,
) => Promise<TaskOutput<Kind>>;

/** What the effects of one hosted plan share. */
export class Workshop extends Workbench {
  readonly #trust: TrustWatch;
  #gatekeeper: Promise<Gatekeeper> | undefined;
  #dispatcher: Promise<Dispatcher | null> | undefined;
  #memory: Promise<PlanMemory> | undefined;
  /** Other plans of the session get a fix at once, and this one does not rest before that. */
  readonly #student: WriterListener = {
    stored: () => {
      if (this.record.learning.pending.size > 0)
        void this.trackWith(new AbortController(), async () => (await this.#openMemory()).learn());
    },
  };

  constructor(
    services: Services,
    override readonly writer: PlanWriter,
  ) {
    const { record, fence } = writer;
    const premises = new Premises(
      {
        services,
        record,
        isGuest: false,
        repository: () => openPlanRepository(services, record),
        notice: (message) => writer.notice(message),
      },
      { planId: record.id, fence },
    );
    super(services, writer, premises);
    this.#trust = new TrustWatch(services, writer);
    writer.listeners.add(this.#student);
  }

  override get record(): PlanRecord {
    return this.writer.record;
  }

  gatekeeper(): Promise<Gatekeeper> {
    return (this.#gatekeeper ??= Promise.all([
      this.premises.surroundings(),
      this.#trust.open(),
    ]).then((given) => new Gatekeeper(new Gate(this.record, ...given), this.writer)));
  }

  async recall(
    leaf: Leaf | null,
    reminder: Reminder,
    signal: AbortSignal,
  ): Promise<Recollection[]> {
    return (await this.#openMemory()).recall(leaf, reminder, signal);
  }

  /** A plan of commands never loads it. */
  #openMemory(): Promise<PlanMemory> {
    return (this.#memory ??= import('./memory/plan-memory.js').then(
      ({ PlanMemory }) => new PlanMemory(this),
    ));
  }

  /** Null unless the plan runs on a cluster. */
  dispatcher(): Promise<Dispatcher | null> {
    return (this.#dispatcher ??= this.services
      .cluster()
      .then(
        async (cluster) =>
          cluster && (await import('./cluster/dispatcher.js')).Dispatcher.open(cluster, this),
      ));
  }

  /** Waits for one of a server's slots. */
  async takeSlot(leafId: string, signal: AbortSignal): Promise<void> {
    const { record, services } = this;
    await services.slots?.take({ user: userOf(record), plan: record.id }, leafId, signal);
  }

  freeSlot(leafId: string): void {
    this.services.slots?.free(this.record.id, leafId);
  }

  /** Runs a task here or, on a cluster, has a node run it. */
  async perform<Kind extends TaskKind>(
    kind: Kind,
    task: Task<Kind>,
    input: TaskInput<Kind>,
    signal: AbortSignal,
  ): Promise<TaskOutput<Kind>> {
    const dispatcher = await this.dispatcher();
    return dispatcher ? dispatcher.perform(kind, input, signal) : task(this, signal, input);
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

  async close(): Promise<void> {
    this.writer.listeners.delete(this.#student);
    await this.settle();
    this.#trust.close();
    this.services.slots?.leave(this.record.id);
    (await this.#dispatcher?.catch(() => null))?.close();
    await this.premises.close();
  }
}
