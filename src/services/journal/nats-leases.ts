import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';

import type { KV } from 'nats';
import { z } from 'zod';

import { subjects } from '../../domain/cluster/subjects.js';
import { isRunning } from '../machine/processes.js';
import type { Link } from '../nats/link.js';
import { decode, encode } from '../nats/post.js';
import { BUCKETS } from '../nats/streams.js';
import { SubjectLog } from '../nats/subject-log.js';
import type { Holder, Lease } from './journal.js';

const RENEWALS_PER_LEASE = 6;
const MAX_RENEWAL_MS = 2000;
const PING_MS = 1000;
const LOOK_MS = 200;

const tenureSchema = z.object({
  machine: z.string(),
  pid: z.int(),
  hosting: z.boolean(),
  /** Its holder answers on the subject that this names. */
  token: z.uuid(),
  leaseMs: z.number(),
  /** The revision at which it was taken. That entry cannot know its own, and has none. */
  fence: z.int().optional(),
});
type Tenure = z.infer<typeof tenureSchema>;

interface Slot {
  revision: number;
  writtenMs: number;
  /** Null while the lease is free. */
  tenure: Tenure | null;
}

const renewalMs = (leaseMs: number): number =>
  Math.min(MAX_RENEWAL_MS, leaseMs / RENEWALS_PER_LEASE);

/**
 * One key for each plan, changed only by compare-and-set. The revision at which a lease was taken is
 * its fence. No clock can cost a live holder its lease: whoever wants it first sees it fall silent.
 */
export class NatsLeases {
  #bucket: KV | undefined;

  constructor(private readonly link: Link) {}

  async take(planId: string, hosting: boolean): Promise<Lease | Holder> {
    const { leaseMs, connection } = this.link;
    const own = { machine: hostname(), pid: process.pid, hosting, token: randomUUID(), leaseMs };
    const pings = connection.subscribe(subjects.holder(own.token), {
      callback: (_, ping) => void ping?.respond(),
    });
    const taken = await this.#contend(planId, own).catch((error: unknown) => {
      pings.unsubscribe();
      throw error;
    });
    if (typeof taken === 'number')
      return this.#keepAlive(planId, own, taken, () => pings.unsubscribe());
    pings.unsubscribe();
    return taken;
  }

  async holder(planId: string): Promise<Holder | null> {
    const slot = await this.#read(planId);
    const { tenure } = slot;
    if (!tenure) return null;
    const seemsAlive = !isDeadHere(tenure) && Date.now() - slot.writtenMs < tenure.leaseMs;
    return seemsAlive || (await this.#answers(tenure)) ? holderOf(tenure) : null;
  }

  /** The fence of whoever has the lease, dead or alive. */
  async fenceOf(planId: string): Promise<number | null> {
    const { tenure, revision } = await this.#read(planId);
    return tenure && (tenure.fence ?? revision);
  }

  /** Resolves to the fence, or to the live holder. */
  async #contend(planId: string, own: Tenure): Promise<number | Holder> {
    for (;;) {
      const slot = await this.#read(planId);
      if (slot.tenure) {
        if (await this.#answers(slot.tenure)) return holderOf(slot.tenure);
        if (!isDeadHere(slot.tenure)) {
          const next = await this.#outwait(planId, slot, slot.tenure);
          if (next?.tenure) return holderOf(next.tenure);
          if (next) continue;
        }
      }
      const revision = await this.#write(planId, own, slot.revision, own.token);
      if (revision !== null) return revision;
    }
  }

  /** Waits until the lease has run out, or resolves to what was written in its place. */
  async #outwait(
    planId: string,
    slot: Slot,
    { leaseMs, pid, machine }: Tenure,
  ): Promise<Slot | null> {
    const [startMs, graceMs] = [performance.now(), 3 * renewalMs(leaseMs)];
    const leftMs = Math.min(leaseMs, slot.writtenMs + leaseMs - Date.now());
    const waitMs = Math.max(graceMs, leftMs);
    this.link.say(
      `Process ${pid} on ${machine} holds plan ${planId} and is silent. Waiting ${Math.ceil(waitMs / 1000)} s for its lease to run out.`,
    );
    while (performance.now() < Math.max(startMs + waitMs, this.link.backSinceMs + graceMs)) {
      await sleep(LOOK_MS);
      const now = await this.#read(planId);
      if (now.revision !== slot.revision) return now;
    }
    return null;
  }

  #keepAlive(planId: string, own: Tenure, fence: number, leave: () => void): Lease {
    let revision: Promise<number | null> = Promise.resolve(fence);
    let isRenewing = false;
    // If a write fails the lease runs out by itself, and the holder's next append says why.
    const write = (tenure: Tenure | null): Promise<number | null> =>
      (revision = revision.then((last) =>
        last === null ? null : this.#write(planId, tenure, last, own.token).catch(() => null),
      ));
    const timer = setInterval(() => {
      if (isRenewing) return;
      isRenewing = true;
      void write({ ...own, fence }).then(() => (isRenewing = false));
    }, renewalMs(own.leaseMs)).unref();
    const release = async (): Promise<void> => {
      clearInterval(timer);
      await write(null);
      revision = Promise.resolve(null);
      leave();
    };
    return { fence, release };
  }

  /** Resolves to the new revision, or to null if another has written since `revision`. */
  async #write(
    planId: string,
    tenure: Tenure | null,
    revision: number,
    token: string,
  ): Promise<number | null> {
    const log = new SubjectLog(
      this.link,
      `KV_${BUCKETS.leases}`,
      `$KV.${BUCKETS.leases}.${planId}`,
    );
    const written = await log.swap(revision, encode(tenure));
    if (written !== null) return written;
    // An earlier try of this very write may have got through unanswered.
    const now = await this.#read(planId);
    if (now.tenure?.token !== token) return null;
    return tenure ? now.revision : this.#write(planId, null, now.revision, token);
  }

  async #read(planId: string): Promise<Slot> {
    const entry = await this.#withBucket((bucket) => bucket.get(planId));
    if (!entry) return { revision: 0, writtenMs: 0, tenure: null };
    const read = decode(entry.value, tenureSchema);
    const tenure = 'value' in read ? read.value : null;
    return { revision: entry.revision, writtenMs: entry.created.getTime(), tenure };
  }

  #answers({ token }: Tenure): Promise<boolean> {
    const ping = this.link.connection.request(subjects.holder(token), '', { timeout: PING_MS });
    return ping.then(
      () => true,
      () => false,
    );
  }

  #withBucket<T>(work: (bucket: KV) => Promise<T>): Promise<T> {
    const options = { bindOnly: true, allow_direct: false };
    return this.link.persist(async () =>
      work((this.#bucket ??= await this.link.js.views.kv(BUCKETS.leases, options))),
    );
  }
}

const holderOf = ({ machine, pid, hosting }: Tenure): Holder => ({ machine, pid, hosting });

const isDeadHere = ({ machine, pid }: Tenure): boolean => machine === hostname() && !isRunning(pid);
