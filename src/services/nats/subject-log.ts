import type { MsgRequest } from 'nats';

import { isApiError } from './errors.js';
import type { Link } from './link.js';

/** A message, and its sequence in the stream, which other subjects share. */
export interface Stored {
  position: number;
  subject: string;
  data: Uint8Array;
}

const READERS = 16;
const POSITIONS_PER_READER = 32;

/**
 * The messages of one subject, read from the stream's leader by position. A consumer would be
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

  /** Some of the messages after `position`, in order and with no gap. It is empty at the end. */
  async page(position: number, until?: number): Promise<Stored[]> {
    const first = await this.after(position);
    if (!first || first.position > (until ?? Infinity)) return [];
    const last = until ?? (await this.last())?.position ?? first.position;
    const stretches: Promise<Stored[]>[] = [];
    for (let from = first.position; from < last && stretches.length < READERS;) {
      const to = Math.min(last, from + POSITIONS_PER_READER);
      stretches.push(this.#between(from, to));
      from = to;
    }
    return [first, ...(await Promise.all(stretches)).flat()];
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

  async #between(from: number, to: number): Promise<Stored[]> {
    const found: Stored[] = [];
    for (let position = from; position < to;) {
      const next = await this.after(position);
      if (!next || next.position > to) break;
      found.push(next);
      position = next.position;
    }
    return found;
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
