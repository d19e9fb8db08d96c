import pLimit from 'p-limit';
import { z } from 'zod';

import { ANY, subjects } from '../../domain/cluster/subjects.js';
import { must } from '../../domain/collections.js';
import type { Entry, PlanFact } from '../../domain/facts.js';
import { newerRelease } from '../../domain/problem.js';
import { Recent } from '../../domain/recent.js';
import { Announcer } from '../bus/announcer.js';
import type { Link } from '../nats/link.js';
import type { Post } from '../nats/post.js';
import { STREAMS } from '../nats/streams.js';
import { SubjectLog } from '../nats/subject-log.js';
import { checkedFact } from './checked-facts.js';
import type { Batch, Holder, Journal, Lease, StreamKind, Streams } from './journal.js';
import { NatsBatches, type Head, type Placed } from './nats-batches.js';
import { NatsLeases } from './nats-leases.js';
import { deltaOf, textsOf, type Keyframe } from './summary-deltas.js';

const REQUESTS_AT_ONCE = 32;
/** How many readers' places, and how many streams' heads, are remembered. */
const MAX_REMEMBERED = 256;
const MAX_LISTED_CHARS = 32 * 2 ** 20;
const ID = /^[\w-]+$/;

/** What a writer knows of a stream from its own last write. */
interface Known {
  head: Head;
  keyframe?: Keyframe;
}

interface Listing {
  born: number;
  /** The summary. */
  json: string;
}

/** The journal on JetStream. It also publishes each plan's facts as events, once they are durable. */
export class NatsJournal implements Journal {
  readonly leases: NatsLeases;
  readonly #announcer: Announcer;
  readonly #limit = pLimit(REQUESTS_AT_ONCE);
  readonly #streams = new Recent<NatsBatches>(MAX_REMEMBERED, () => 1);
  readonly #known = new Recent<Known>(MAX_REMEMBERED, () => 1);
  readonly #listings = new Recent<Listing>(MAX_LISTED_CHARS, ({ json }) => json.length);
  /** The position of the message that ends on a fact, by stream and `seq`. */
  readonly #places = new Recent<number>(MAX_REMEMBERED, () => 1);

  constructor(
    private readonly link: Link,
    private readonly post: Post,
  ) {
    this.leases = new NatsLeases(link);
    this.#announcer = new Announcer(link, post, (id, seq) => this.read('plan', id, seq));
  }

  async append<Kind extends StreamKind>(
    { kind, id, entries, summary, bodies }: Batch<Kind>,
    expectedSeq: number,
    fence: number,
  ): Promise<boolean> {
    const batches = this.#batchesOf(kind, id);
    const fits = (head: Head | null | undefined): boolean =>
      (head?.batch.seq ?? 0) === expectedSeq && (head?.batch.fence ?? 0) === fence;
    const known = this.#known.get(id);
    const head = known && fits(known.head) ? known.head : await batches.head();
    if (!fits(head)) return false;
    await Promise.all(
      [...(bodies ?? [])].map(([bodyId, text]) => this.#keepBody(id, bodyId, text)),
    );
    const delta = deltaOf(summary, known?.keyframe);
    const next = await batches.add(head?.end ?? 0, {
      seq: expectedSeq + entries.length,
      fence,
      born: head ? bornAt(head) : undefined,
      facts: entries.map(({ timeMs, fact }) => [timeMs, fact]),
      summary: delta,
    });
    if (!next) return false;
    const keyframe = delta.over
      ? known?.keyframe
      : { position: next.position, texts: textsOf(summary) };
    this.#known.set(id, { head: next, keyframe });
    if ('session_id' in summary)
      this.#announcer.announce(
        { session: summary.session_id, plan: id },
        next.batch.seq,
        entries as readonly Entry<PlanFact>[],
      );
    return true;
  }

  async read<Kind extends StreamKind>(
    kind: Kind,
    id: string,
    afterSeq: number,
  ): Promise<Entry<Streams[Kind]['fact']>[]> {
    const batches = this.#batchesOf(kind, id);
    const place = (seq: number): string => `${id} ${seq}`;
    const entries: Entry<Streams[Kind]['fact']>[] = [];
    let position =
      afterSeq && (this.#places.get(place(afterSeq)) ?? (await batches.seek(afterSeq)));
    while (entries.length === 0) {
      const page = await batches.page(position);
      if (page.length === 0) break;
      for (const { batch } of page) {
        for (const [at, [timeMs, fact]] of batch.facts.entries()) {
          const seq = batch.seq - batch.facts.length + at + 1;
          if (seq <= afterSeq) continue;
          if (seq !== afterSeq + entries.length + 1) throw batches.damage();
          const checked = checkedFact(kind, fact);
          if (checked === 'newer') throw newerRelease(`at ${this.link.where}`);
          if (checked === 'damaged') throw batches.badFact(seq);
          entries.push({ seq, timeMs, fact: checked });
        }
      }
      position = must(page.at(-1)).position;
    }
    this.#places.set(place(afterSeq + entries.length), position);
    return entries;
  }

  async summaries<Kind extends StreamKind>(
    kind: Kind,
    prefix = '',
  ): Promise<Streams[Kind]['summary'][]> {
    const log = new SubjectLog(this.link, STREAMS.journal, subjects.journal(kind, ANY));
    const wanted = (await log.subjects())
      .map(([subject, messages]) => ({ id: subject.slice(log.subject.length - 1), messages }))
      .filter(({ id }) => id.startsWith(prefix));
    const found = await Promise.all(
      wanted.map((one) => this.#limit(() => this.#listing(kind, one))),
    );
    return found
      .flatMap((listing) => listing ?? [])
      .sort((a, b) => b.born - a.born)
      .map(({ json }) => JSON.parse(json) as Streams[Kind]['summary']);
  }

  async readBody(planId: string, bodyId: string): Promise<string | null> {
    if (!ID.test(bodyId)) return null;
    const log = new SubjectLog(this.link, STREAMS.bodies, subjects.body(planId, bodyId));
    const stored = await log.last();
    if (!stored) return null;
    const opened = await this.post.open(stored.data, z.string());
    if ('value' in opened) return opened.value;
    this.link.say(this.post.setAside(stored, opened.fault, `body-${stored.position}`));
    return null;
  }

  /** The plan's bundles and dependencies go too. */
  async dropBodies(planId: string): Promise<void> {
    await new SubjectLog(this.link, STREAMS.bodies, subjects.body(planId, ANY)).purge();
    await new SubjectLog(this.link, STREAMS.commits, subjects.commits(planId, ANY)).purge();
    await this.post.parcels.drop(planId);
  }

  /** A server frees what is purged by itself. */
  async shrink(): Promise<void> {}

  /** A server checks each message that it reads against its checksum. */
  async check(): Promise<void> {}

  async lease(planId: string, hosting: boolean): Promise<Lease | Holder> {
    const lease = await this.leases.take(planId, hosting);
    if (!('fence' in lease)) return lease;
    await this.#raiseFence(planId, lease.fence).catch(async (error: unknown) => {
      await lease.release();
      throw error;
    });
    const release = async (): Promise<void> => {
      await this.#announcer.finish(planId);
      await lease.release();
    };
    return { fence: lease.fence, release };
  }

  holder(planId: string): Promise<Holder | null> {
    return this.leases.holder(planId);
  }

  /** Resolves once every fact that it has stored is published. */
  close(): Promise<void> {
    return this.#announcer.finishAll();
  }

  /** The fence goes into the journal itself, where it makes the next append of an earlier holder fail. */
  async #raiseFence(planId: string, fence: number): Promise<void> {
    const batches = this.#batchesOf('plan', planId);
    for (;;) {
      const head = must(await batches.head(), `plan ${planId}`);
      const { seq, summary, fence: earlier } = head.batch;
      // This holder has itself been replaced already, and its first append will say so.
      if (earlier > fence) return;
      const same = summary.over ? summary : { over: head.position, fields: {} };
      const next = await batches.add(head.end, {
        seq,
        fence,
        born: bornAt(head),
        facts: [],
        summary: same,
      });
      if (!next) continue;
      this.#known.set(planId, { head: next });
      const { session_id: session } = (await summaryAt(batches, head)) as { session_id?: string };
      // The last holder may have died between storing a batch and publishing it.
      if (session) this.#announcer.announce({ session, plan: planId }, seq, []);
      return;
    }
  }

  /** A stream only grows, so one with as many messages as before has the same summary. */
  async #listing(
    kind: StreamKind,
    { id, messages }: { id: string; messages: number },
  ): Promise<Listing | null> {
    const key = `${kind} ${id} ${messages}`;
    const known = this.#listings.get(key);
    if (known) return known;
    const batches = this.#batchesOf(kind, id);
    const head = await batches.head();
    if (!head) return null;
    const json = JSON.stringify(await summaryAt(batches, head));
    return this.#listings.set(key, { born: bornAt(head), json });
  }

  #keepBody(planId: string, bodyId: string, text: string): Promise<unknown> {
    return this.#limit(async () => {
      const data = await this.post.seal(planId, text);
      return this.link.persist(() => this.link.js.publish(subjects.body(planId, bodyId), data));
    });
  }

  #batchesOf(kind: StreamKind, id: string): NatsBatches {
    const key = `${kind} ${id}`;
    return (
      this.#streams.get(key) ??
      this.#streams.set(key, new NatsBatches(this.link, this.post, kind, id))
    );
  }
}

const bornAt = ({ batch, position }: Placed): number => batch.born ?? position;

async function summaryAt(batches: NatsBatches, { batch }: Placed): Promise<object> {
  const { over, fields } = batch.summary;
  return over ? { ...(await batches.at(over)).summary.fields, ...fields } : fields;
}
