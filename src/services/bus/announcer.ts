import { z } from 'zod';

import { ANY, subjects, type Address } from '../../domain/cluster/subjects.js';
import { must } from '../../domain/collections.js';
import { toEvent } from '../../domain/events.js';
import type { Entry, PlanFact } from '../../domain/facts.js';
import { messageOf } from '../../domain/problem.js';
import type { Link } from '../nats/link.js';
import { decode, encode, type Post } from '../nats/post.js';
import { STREAMS } from '../nats/streams.js';
import { SubjectLog } from '../nats/subject-log.js';

type Entries = readonly Entry<PlanFact>[];

/** The stream drops a repeat for two minutes. After a pause, another host may have gone on long ago. */
const TRUST_MS = 30_000;

interface Outbox {
  address: Address;
  /** The last fact in the journal. */
  due: number;
  /** The last one in the stream of events, and when that was known. */
  sent: { seq: number; timeMs: number } | null;
  /** Those that need not be read back. */
  atHand: Entry<PlanFact>[];
  work: Promise<void> | null;
}

/**
 * Copies a plan's facts to the subjects of its events, in order and each once. The stream itself
 * tells how far that has come, so whoever next writes the plan makes up for a host that died.
 */
export class Announcer {
  readonly #outboxes = new Map<string, Outbox>();

  constructor(
    private readonly link: Link,
    private readonly post: Post,
    private readonly read: (planId: string, afterSeq: number) => Promise<Entries>,
  ) {}

  /** The journal holds the facts up to `due`, the last of which are `entries`. */
  announce(address: Address, due: number, entries: Entries): void {
    const fresh: Outbox = { address, due, sent: null, atHand: [], work: null };
    const box = Object.assign(this.#outboxes.get(address.plan) ?? fresh, { address, due });
    this.#outboxes.set(address.plan, box);
    box.atHand = box.atHand.concat(entries);
    box.work ??= this.#empty(box);
  }

  async finish(planId: string): Promise<void> {
    await this.#outboxes.get(planId)?.work;
    if (!this.#outboxes.get(planId)?.work) this.#outboxes.delete(planId);
  }

  async finishAll(): Promise<void> {
    for (const planId of this.#outboxes.keys()) await this.finish(planId);
  }

  async #empty(box: Outbox): Promise<void> {
    try {
      do await this.link.persist((isRepeat) => this.#sendSome(box, isRepeat));
      while (must(box.sent).seq < box.due);
    } catch (error) {
      box.atHand = [];
      this.link.say(`Events of plan ${box.address.plan} are not published: ${messageOf(error)}`);
    }
    box.work = null;
  }

  async #sendSome(box: Outbox, isRepeat: boolean): Promise<void> {
    const { address } = box;
    const isSure = (): boolean => performance.now() - (box.sent?.timeMs ?? -Infinity) < TRUST_MS;
    if (isRepeat || !isSure())
      box.sent = { seq: await this.#lastSent(box), timeMs: performance.now() };
    const from = must(box.sent).seq;
    box.atHand = box.atHand.filter(({ seq }) => seq > from);
    if (from >= box.due) return;
    const isAtHand = box.atHand[0]?.seq === from + 1;
    // One at a time, since around an election a later one could be stored and an earlier one lost.
    for (const entry of isAtHand ? box.atHand : await this.read(address.plan, from)) {
      if (!isSure()) return;
      const timeMs = performance.now();
      await this.#publish(address, entry);
      box.sent = { seq: entry.seq, timeMs };
    }
  }

  #publish(address: Address, entry: Entry<PlanFact>): Promise<unknown> {
    const event = toEvent(address.plan, entry);
    const whole = encode(event);
    const data =
      whole.length <= this.post.maxBytes
        ? whole
        : encode({ ...event, data: null, truncated: true });
    const msgID = `${address.plan}.${entry.seq}`;
    return this.link.js.publish(subjects.event(address, event.type), data, { msgID });
  }

  /** What a stranger has put there last says nothing, so then all of them are looked through. */
  async #lastSent({ address: { plan }, due }: Outbox): Promise<number> {
    const log = new SubjectLog(
      this.link,
      STREAMS.events,
      subjects.event({ session: ANY, plan }, ANY),
    );
    const schema = z.object({ seq: z.int(), plan_id: z.literal(plan) });
    const seqOf = ({ data }: { data: Uint8Array }): number | null => {
      const read = decode(data, schema);
      return 'value' in read ? read.value.seq : null;
    };
    const last = await log.last();
    const seq = last ? seqOf(last) : 0;
    if (seq !== null && seq <= due) return seq;
    let sent = 0;
    for await (const page of log.pages(0))
      for (const stored of page) if (seqOf(stored) === sent + 1) sent += 1;
    return sent;
  }
}
