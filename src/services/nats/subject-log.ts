import type { MsgRequest } from 'nats';

import { isApiError } from './errors.js';
import type { Link } from './link.js';

/** A message, and its sequence in the stream, which other subjects share. */
export interface Stored {
  position: number;
  subject: string;
  data: Uint8Array;
}

interface Stretch {
  found: Stored[];
  isWhole: boolean;
}

/** An earlier one checks a write to a replicated stream only as it arrives, so all that arrive together pass. */
const FIRST_ATOMIC_SERVER = '2.9.21';
const READERS = 16;
const MESSAGES_PER_READER = 32;

/**
 * The messages of one subject. They are read from the stream's leader by position. A consumer would be
 * state on the server, to be made again and checked for gaps after every failure.
 */
export class SubjectLog {
  constructor(
    private readonly link: Link,
    private readonly stream: string,
    readonly subject: string,
  ) {}

  last(): Promise<Stored | null> {
    return this.#get({ last_by_subj: this.subject });
  }

  at(position: number): Promise<Stored | null> {
    return this.#get({ seq: position });
  }

  after(position: number): Promise<Stored | null> {
    return this.#get({ seq: position + 1, next_by_subj: this.subject } as MsgRequest);
  }

  /**
   * Adds a message if the subject's last is at `position`, which is 0 for none. Resolves to the new
   * position, or to null if another has come first. That may be an unanswered try of this very call.
   */
  swap(position: number, data: Uint8Array): Promise<number | null> {
    const { link, subject } = this;
    return link.persist(async () => {
      // A repeated id is refused where the message is stored. Later servers may keep that of a failed write.
      const needsId = position > 0 && !link.isAtLeast(FIRST_ATOMIC_SERVER);
      const msgID = needsId ? `${subject} ${position}` : undefined;
      try {
        const options = { msgID, expect: { lastSubjectSequence: position } };
        const { seq, duplicate } = await link.js.publish(subject, data, options);
        return duplicate ? null : seq;
      } catch (error) {
        if (isApiError(error, 'wrongSequence')) return null;
        throw error;
      }
    });
  }

  /** The subjects that a wildcard stands for, with how many messages each has. The client pages. */
  async subjects(): Promise<[subject: string, messages: number][]> {
    const { link, stream, subject } = this;
    const { state } = await link.persist(() =>
      link.manager.streams.info(stream, { subjects_filter: subject }),
    );
    return Object.entries(state.subjects ?? {});
  }

  async purge(): Promise<void> {
    const { link, stream, subject } = this;
    await link.persist(() => link.manager.streams.purge(stream, { filter: subject }));
  }

  /** Some of the messages after `position`, in order and with no gap. It is empty at the end. */
  async page(position: number, until?: number): Promise<Stored[]> {
    const first = await this.after(position);
    if (!first || first.position > (until ?? Infinity)) return [];
    const second = first.position === until ? null : await this.after(first.position);
    if (!second || second.position > (until ?? Infinity)) return [first];
    const last = until ?? (await this.last())?.position ?? second.position;
    // Each reader fetches one message too many, so its stretch has to be long enough to hold many.
    const stride = (second.position - first.position) * MESSAGES_PER_READER;
    const stretches: Promise<Stretch>[] = [];
    for (let from = second.position; from < last && stretches.length < READERS; from += stride)
      stretches.push(this.#between(from, Math.min(last, from + stride)));
    const page = [first, second];
    for (const { found, isWhole } of await Promise.all(stretches)) {
      page.push(...found);
      if (!isWhole) break;
    }
    return page;
  }

  async *pages(position: number, until?: number): AsyncIterable<Stored[]> {
    for (let from = position; from < (until ?? Infinity);) {
      const page = await this.page(from, until);
      const last = page.at(-1);
      if (!last) return;
      yield page;
      from = last.position;
    }
  }

  /** Where the messages lie closer than was expected, it stops short. */
  async #between(from: number, to: number): Promise<Stretch> {
    const found: Stored[] = [];
    for (let position = from; position < to;) {
      if (found.length === 4 * MESSAGES_PER_READER) return { found, isWhole: false };
      const next = await this.after(position);
      if (!next || next.position > to) break;
      found.push(next);
      position = next.position;
    }
    return { found, isWhole: true };
  }

  #get(query: MsgRequest): Promise<Stored | null> {
    return this.link.persist(() =>
      this.link.manager.streams.getMessage(this.stream, query).then(
        ({ seq, subject, data }) => ({ position: seq, subject, data }),
        (error: unknown) => {
          if (isApiError(error, 'noMessage')) return null;
          throw error;
        },
      ),
    );
  }
}
