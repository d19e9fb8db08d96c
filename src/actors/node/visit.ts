import { excerptFrom, NO_BACKGROUND, type Brief } from '../../domain/cluster/briefing.js';
import type { Assignment, Outcome, Ticket } from '../../domain/cluster/jobs.js';
import { commitsNamedIn } from '../../domain/cluster/named-commits.js';
import { newId } from '../../domain/ids.js';
import { messageOf } from '../../domain/problem.js';
import type { Replica } from '../../services/cluster/replica.js';
import { Premises } from '../premises.js';
import type { Services } from '../services.js';
import type { HostLine } from './host-line.js';
import { JobRun } from './job-run.js';
import { RemotePen } from './remote-pen.js';

/** A plan at work on a node under one brief, with the workspaces and servers that its jobs share. */
export class Visit {
  readonly #pens = new Set<RemotePen>();
  #premises: Promise<Premises> | undefined;

  constructor(
    private readonly services: Services,
    private readonly replica: Replica,
    readonly host: Pick<Ticket, 'plan' | 'fence'>,
    readonly briefNumber: number,
    readonly brief: Brief,
  ) {}

  get isBusy(): boolean {
    return this.#pens.size > 0;
  }

  /** Does a job, and resolves once the host has its outcome. */
  async work({ job, background, ground }: Assignment, line: HostLine): Promise<Outcome> {
    const leafId = job.kind === 'attempt' ? job.input.leaf.id : null;
    const record = excerptFrom(this.host.plan, this.brief, background, leafId);
    const pen = new RemotePen(record, line, this.replica, commitsNamedIn([background, job]));
    const prepare = async (): Promise<Premises> => {
      const premises = await this.#open();
      await this.replica.catchUp(ground);
      return premises;
    };
    this.#pens.add(pen);
    try {
      const outcome = await prepare().then(
        (premises) => new JobRun(this.services, pen, premises).outcomeOf(job, line.signal),
        (error: unknown): Outcome => ({ kind: 'unfit', cause: messageOf(error) }),
      );
      this.#pens.delete(pen);
      const wasStopped = line.signal.aborted;
      await pen.turn({ type: 'END', outcome });
      return wasStopped ? { kind: 'stopped' } : outcome;
    } finally {
      this.#pens.delete(pen);
    }
  }

  /** Ends its processes and deletes its workspaces. */
  async close(): Promise<void> {
    await (await this.#premises?.catch(() => undefined))?.close();
  }

  #open(): Promise<Premises> {
    const { services, replica, host, brief } = this;
    const open = async (): Promise<Premises> => {
      const supplied = await replica.furnish(brief.provisions);
      const tenant = {
        services,
        isGuest: true,
        record: excerptFrom(host.plan, brief, NO_BACKGROUND, null),
        repository: () => replica.open(),
        notice: (message: string) => [...this.#pens][0]?.notice(message),
      };
      return new Premises(tenant, { planId: newId(), fence: 0, supplied });
    };
    return (this.#premises ??= open().catch((error: unknown) => {
      this.#premises = undefined;
      throw error;
    }));
  }
}
