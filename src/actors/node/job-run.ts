import { createActor } from 'xstate';

import type { AttemptInput } from '../../domain/attempt.js';
import type { Job, Outcome } from '../../domain/cluster/jobs.js';
import { narrow } from '../../domain/collections.js';
import { Lookout } from '../../domain/gate/lookout.js';
import type { Recollection, Reminder } from '../../domain/memory/recall.js';
import { reasonOf } from '../../domain/problem.js';
import type { AttemptEnded } from '../../machines/attempt.js';
import { attemptLogic } from '../attempt-actor.js';
import { runFixup } from '../effects/fixup.js';
import { preflight } from '../effects/preflight.js';
import { holdHearings } from '../effects/validation.js';
import type { Keeper } from '../keeper.js';
import type { Premises } from '../premises.js';
import type { Services } from '../services.js';
import { Workbench } from '../workbench.js';
import { GuardTripped, RemoteKeeper } from './remote-keeper.js';
import type { RemotePen } from './remote-pen.js';

/** One job on a node. It runs the machines and effects that an embedded plan does. */
export class JobRun extends Workbench {
  #keeper: Promise<Keeper> | undefined;

  constructor(
    services: Services,
    override readonly writer: RemotePen,
    premises: Premises,
  ) {
    super(services, writer, premises);
  }

  gatekeeper(): Promise<Keeper> {
    return (this.#keeper ??= this.premises
      .surroundings()
      .then(
        (surroundings) => new RemoteKeeper(new Lookout(this.record, surroundings), this.writer),
      ));
  }

  /** A node may not read the stream, which has the bodies of every plan, and memory. */
  override async readLog(body: string | null | undefined): Promise<string> {
    return body ? narrow(await this.writer.turn({ type: 'READ', body }), 'body').text : '';
  }

  /** A node has no memory, and the host knows which leaf asks. */
  async recall(_: unknown, reminder: Reminder): Promise<Recollection[]> {
    return narrow(await this.writer.turn({ type: 'RECALL', reminder }), 'recalled').entries;
  }

  /** Resolves once its processes are dead. */
  async outcomeOf(job: Job, signal: AbortSignal): Promise<Outcome> {
    try {
      signal.throwIfAborted();
      return { kind: 'done', output: await this.#outputOf(job, signal) };
    } catch (error) {
      return outcomeAfter(error, signal);
    } finally {
      await this.settle();
    }
  }

  #outputOf(job: Job, signal: AbortSignal): Promise<unknown> {
    switch (job.kind) {
      case 'attempt':
        return this.#attempt(job.input, signal);
      case 'validation':
        return holdHearings(this, signal, job.input);
      case 'fixup':
        return runFixup(this, signal, job.input);
      case 'preflight':
        return preflight(this, signal, job.input);
    }
  }

  async #attempt(input: AttemptInput, signal: AbortSignal): Promise<unknown> {
    const { result, facts } = await new Promise<AttemptEnded>((resolve, reject) => {
      const logic = attemptLogic(this).provide({
        actions: { tellLeaf: (_, ended) => resolve(ended) },
      });
      const attempt = createActor(logic, { input });
      attempt.subscribe({ error: reject });
      signal.addEventListener('abort', () => attempt.send({ type: 'STOP' }));
      attempt.start();
    });
    return { result, facts };
  }
}

function outcomeAfter(error: unknown, signal: AbortSignal): Outcome {
  if (error instanceof GuardTripped) return { kind: 'tripped', violation: error.violation };
  return signal.aborted ? { kind: 'stopped' } : { kind: 'failed', reason: reasonOf(error) };
}
