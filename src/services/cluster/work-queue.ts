import { setTimeout as sleep } from 'node:timers/promises';

import { createInbox, nanos, type Msg } from 'nats';

import { ticketSchema, type Ticket } from '../../domain/cluster/jobs.js';
import { subjects, type Lane } from '../../domain/cluster/subjects.js';
import type { Link } from '../nats/link.js';
import { decode, encode, type Post } from '../nats/post.js';
import { STREAMS } from '../nats/streams.js';
import type { Delivery, WorkQueue } from './cluster.js';

/** A leader that dies forgets who was waiting, so each wait is short. */
const PULL_MS = 2000;
const PULL_MARGIN_MS = 1000;
/** After the consumer's name come the count of deliveries and the ticket's position. */
const ACK_SUBJECT = new RegExp(`\\.${STREAMS.work}\\.\\w+\\.(\\d+)\\.(\\d+)\\.`);
const TIMED_OUT = 408;
const REFUSAL_PAUSE_MS = 250;
const FIRST_DELAY_MS = 500;
const MAX_DELAY_MS = 30_000;

/** A JetStream work queue. Each ticket goes to one node, and to another if that does not settle it. */
export class NatsWorkQueue implements WorkQueue {
  constructor(
    private readonly link: Link,
    private readonly post: Post,
  ) {}

  async offer(lane: Lane, ticket: Ticket): Promise<void> {
    const { link } = this;
    await link.persist(() => link.js.publish(subjects.work(lane, ticket), encode(ticket)));
  }

  async take(lane: Lane, signal: AbortSignal): Promise<Delivery | null> {
    await this.link.present(signal).catch(() => null);
    const reply = signal.aborted ? null : await this.#pull(lane, signal);
    if (!reply) return null;
    if (reply.headers?.hasError) {
      if (reply.headers.code !== TIMED_OUT) await sleep(REFUSAL_PAUSE_MS);
      return null;
    }
    const [, deliveries = '1', position] = ACK_SUBJECT.exec(reply.reply ?? '') ?? [];
    const drop = (): void => void reply.respond('+ACK');
    const read = decode(reply.data, ticketSchema);
    if ('fault' in read) {
      this.link.say(this.post.setAside(reply, read.fault, `work-${position}`));
      drop();
      return null;
    }
    const delay = nanos(Math.min(MAX_DELAY_MS, FIRST_DELAY_MS * 2 ** (Number(deliveries) - 1)));
    const putOff = (): void => void reply.respond(`-NAK ${JSON.stringify({ delay })}`);
    return { ticket: read.value, drop, putOff };
  }

  /** The client's own pulls cannot be called off, and a node that drains must take no more. */
  #pull(lane: Lane, signal: AbortSignal): Promise<Msg | null> {
    const { connection } = this.link;
    return new Promise((resolve) => {
      const end = (message: Msg | null): void => {
        clearTimeout(timer);
        signal.removeEventListener('abort', giveUp);
        inbox.unsubscribe();
        resolve(message);
      };
      const giveUp = (): void => end(null);
      const timer = setTimeout(giveUp, PULL_MS + PULL_MARGIN_MS);
      const reply = createInbox();
      const inbox = connection.subscribe(reply, {
        callback: (error, message) => end(error ? null : message),
      });
      signal.addEventListener('abort', giveUp);
      const request = encode({ batch: 1, expires: nanos(PULL_MS) });
      connection.publish(`$JS.API.CONSUMER.MSG.NEXT.${STREAMS.work}.${lane}`, request, { reply });
    });
  }
}
