import { randomUUID } from 'node:crypto';

import { z } from 'zod';

import { subjects } from '../../domain/cluster/subjects.js';
import { addNew } from '../../domain/collections.js';
import { FACT_VERSION } from '../../domain/facts.js';
import { newerRelease, Problem } from '../../domain/problem.js';
import type { Link } from '../nats/link.js';
import type { Post } from '../nats/post.js';
import { STREAMS } from '../nats/streams.js';
import { SubjectLog, type Stored } from '../nats/subject-log.js';
import { summaryDeltaSchema } from './summary-deltas.js';

const batchSchema = z.object({
  version: z.int(),
  /** Tells its writer's own message from another's, when a write was not answered. */
  nonce: z.string(),
  /** That of its last fact. A message that only raises the fence has no facts. */
  seq: z.int(),
  fence: z.int(),
  /** The position of the first message, which that one cannot know. */
  born: z.int().optional(),
  facts: z.array(z.tuple([z.number(), z.unknown()])),
  summary: summaryDeltaSchema,
});
export type StoredBatch = z.infer<typeof batchSchema>;

const anyVersionSchema = z.union([
  z.object({ version: z.int().gt(FACT_VERSION), nonce: z.string() }).transform(() => null),
  batchSchema,
]);

export interface Placed {
  position: number;
  batch: StoredBatch;
}

/** The last batch, and the position that the next has to follow. Other messages may lie between. */
export interface Head extends Placed {
  end: number;
}

/** The messages of one plan or session: one for each batch, so that it is stored whole or not at all. */
export class NatsBatches {
  readonly #log: SubjectLog;
  readonly #setAside = new Set<number>();

  constructor(
    private readonly link: Link,
    private readonly post: Post,
    kind: string,
    private readonly id: string,
  ) {
    this.#log = new SubjectLog(link, STREAMS.journal, subjects.journal(kind, id));
  }

  async head(): Promise<Head | null> {
    const last = await this.#log.last();
    if (!last) return null;
    let placed = await this.#open(last);
    if (!placed) {
      for await (const page of this.#log.pages(0, last.position))
        placed = (await this.#openAll(page)).at(-1) ?? placed;
    }
    return placed && { ...placed, end: last.position };
  }

  async at(position: number): Promise<StoredBatch> {
    const stored = await this.#log.at(position);
    const placed = stored && (await this.#open(stored));
    if (placed) return placed.batch;
    throw this.damage();
  }

  /** Some of the batches after `position`. It is empty at the end. */
  async page(position: number): Promise<Placed[]> {
    for await (const page of this.#log.pages(position)) {
      const placed = await this.#openAll(page);
      if (placed.length > 0) return placed;
    }
    return [];
  }

  /** A position after which the batch with the fact after `seq` is the first to have any. */
  async seek(seq: number): Promise<number> {
    const head = await this.head();
    if (!head || head.batch.seq <= seq) return head?.position ?? 0;
    let [low, high] = [0, head.position];
    while (high - low > 1) {
      const middle = Math.floor((low + high) / 2);
      const next = await this.#after(middle - 1);
      if (next && next.batch.seq <= seq) low = next.position;
      else high = middle;
    }
    return low;
  }

  /** Resolves to the new head, or to null if another batch has followed the message at `end`. */
  async add(end: number, content: Omit<StoredBatch, 'version' | 'nonce'>): Promise<Head | null> {
    const batch = { version: FACT_VERSION, nonce: randomUUID(), ...content };
    const data = await this.post.seal(`journal/${this.id}`, batch);
    for (let expected = end; ;) {
      const position = await this.#log.swap(expected, data);
      if (position !== null) return { batch, position, end: position };
      const next = await this.#log.after(expected);
      // The server has lost what it had acknowledged, or its new leader has yet to catch up.
      if (!next) {
        if ((await this.#log.last())?.position !== expected && expected > 0) throw this.damage();
        continue;
      }
      const rival = await this.#open(next);
      if (rival)
        return rival.batch.nonce === batch.nonce ? { ...rival, end: rival.position } : null;
      expected = next.position;
    }
  }

  damage(): Problem {
    return new Problem(
      'journal_failed',
      `Messages of ${this.#log.subject} are missing from NATS at ${this.link.where}.`,
      'The server may have lost its last writes in a power cut. Resume the plan from what is there.',
    );
  }

  badFact(seq: number): Problem {
    return new Problem(
      'journal_failed',
      `Fact ${seq} of ${this.#log.subject} in NATS at ${this.link.where} is damaged.`,
      `It is left as it is. Put back a backup of the stream ${STREAMS.journal}, or purge that subject to give its plan up.`,
    );
  }

  async #after(position: number): Promise<Placed | null> {
    const stored = await this.#log.after(position);
    return stored && ((await this.#open(stored)) ?? this.#after(stored.position));
  }

  async #openAll(page: readonly Stored[]): Promise<Placed[]> {
    const opened = await Promise.all(page.map((stored) => this.#open(stored)));
    return opened.filter((placed) => placed !== null);
  }

  async #open(stored: Stored): Promise<Placed | null> {
    const { position } = stored;
    const opened = await this.post.open(stored.data, anyVersionSchema);
    if ('value' in opened) {
      if (opened.value) return { position, batch: opened.value };
      throw newerRelease(`at ${this.link.where}`);
    }
    if (addNew(this.#setAside, position))
      this.link.say(this.post.setAside(stored, opened.fault, `journal-${position}`));
    return null;
  }
}
