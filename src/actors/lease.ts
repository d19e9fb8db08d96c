import { setTimeout as sleep } from 'node:timers/promises';

import type { PlanCommand } from '../domain/commands.js';
import { Problem } from '../domain/problem.js';
import type { PlanRecord } from '../domain/records/plan.js';
import type { Holder } from '../services/journal/journal.js';
import { commitSecurer } from './plan-repository.js';
import { catchUp, PlanWriter, readPlan } from './plan-writer.js';
import type { Services } from './services.js';

const POLL_MS = 40;
const RESEND_MS = 1000;
const MAX_WAIT_MS = 120_000;

export interface Errand<T> {
  /** Whether `here` goes on to run the plan, and so will listen for commands. */
  hosting?: boolean;
  /** The host may have to run validations before it answers, so there is no deadline. */
  patient?: boolean;
  /** Does the errand under the lease. */
  here(writer: PlanWriter): Promise<T>;
  /** Asked again and again while another process hosts the plan. Undefined means "not yet". */
  elsewhere?(host: Holder): Promise<T | undefined>;
}

/** Gets something done to a plan: by this process if it can have the lease, or else by the host. */
export async function withPlan<T>(services: Services, id: string, errand: Errand<T>): Promise<T> {
  const { journal } = services;
  const deadlineMs = Date.now() + MAX_WAIT_MS;
  // To take the lease is a write, and a plan that is damaged or of a newer release is to get none.
  const known = (await journal.holder(id)) ? null : await readPlan(journal, id);
  for (;;) {
    const lease = await journal.lease(id, errand.hosting ?? false);
    if ('fence' in lease) {
      try {
        if (known) await catchUp(journal, known);
        const record = known ?? (await readPlan(journal, id));
        const writer = await writerFor(services, record, lease.fence);
        return await errand.here(writer).finally(() => writer.flushed());
      } finally {
        await lease.release();
      }
    }
    const result = lease.hosting ? await errand.elsewhere?.(lease) : undefined;
    if (result !== undefined) return result;
    if (Date.now() > deadlineMs && !errand.patient) {
      const message = `Process ${lease.pid} on ${lease.machine} holds plan ${id} and does not answer.`;
      throw new Problem('wrong_state', message, 'End that process and try again. No work is lost.');
    }
    await sleep(POLL_MS);
  }
}

/** On a cluster, no fact is stored before the commits that it names, unless no host will need them. */
async function writerFor(
  services: Services,
  record: PlanRecord,
  fence: number,
): Promise<PlanWriter> {
  const hasEnded = record.status.state === 'TERMINATED';
  const secure = hasEnded ? undefined : await commitSecurer(services, record);
  return new PlanWriter(services.journal, record, fence, secure);
}

/**
 * An `elsewhere` that repeats a command until the record shows its effect. The command is made
 * from the record as it was first seen.
 */
export function byCommand(
  services: Services,
  id: string,
  prepare: (record: PlanRecord) => { command: PlanCommand; isDone(): boolean },
): () => Promise<PlanRecord | undefined> {
  const { journal, bus } = services;
  let errand: ({ record: PlanRecord } & ReturnType<typeof prepare>) | undefined;
  let sentMs = 0;
  return async () => {
    if (!errand) {
      const record = await readPlan(journal, id);
      errand = { record, ...prepare(record) };
      if (errand.command.type === 'CORRECT') {
        const secure = await commitSecurer(services, record);
        await secure?.(errand.command);
      }
    }
    await catchUp(journal, errand.record);
    if (errand.isDone()) return errand.record;
    if (Date.now() - sentMs > RESEND_MS) {
      sentMs = Date.now();
      await bus.send(id, errand.command);
    }
    return undefined;
  };
}
