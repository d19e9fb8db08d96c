import { z } from 'zod';

import { ANY, subjects } from '../../domain/cluster/subjects.js';
import { must } from '../../domain/collections.js';
import { digestOf } from '../../domain/digest.js';
import { memoryEntrySchema, scopeKey, type MemoryScope } from '../../domain/memory/entry.js';
import type { Link } from '../nats/link.js';
import { decode, encode, type Post } from '../nats/post.js';
import { STREAMS } from '../nats/streams.js';
import { SubjectLog, type Stored } from '../nats/subject-log.js';
import type { MemoryLog } from './shared-memory.js';
import type { Revision } from './sqlite-memory.js';

const messageSchema = z.object({ entry: memoryEntrySchema.nullable() });

/**
 * A subject for each entry, in the stream of bodies. That keeps one message a subject, so what is
 * forgotten can no longer be read, and only hosts may read or write it.
 */
export class NatsMemoryLog implements MemoryLog {
  constructor(
    private readonly link: Link,
    private readonly post: Post,
  ) {}

  async identity(): Promise<string> {
    const { link } = this;
    const { created } = await link.persist(() => link.manager.streams.info(STREAMS.bodies));
    return digestOf(created, 12);
  }

  async append(
    scope: MemoryScope,
    revisions: readonly Omit<Revision, 'position'>[],
  ): Promise<void> {
    const { link } = this;
    for (const { id, entry } of revisions)
      await link.persist(() =>
        link.js.publish(subjects.memory(scopeKey(scope), id), encode({ entry })),
      );
  }

  async *pagesAfter(scope: MemoryScope, position: number): AsyncIterable<Revision[]> {
    const log = new SubjectLog(this.link, STREAMS.bodies, subjects.memory(scopeKey(scope), ANY));
    for await (const page of log.pages(position)) yield page.map((one) => this.#revisionIn(one));
  }

  /** One that cannot be read has still replaced the entry. */
  #revisionIn(stored: Stored): Revision {
    const { position, subject, data } = stored;
    const opened = decode(data, messageSchema);
    if ('fault' in opened)
      this.link.say(this.post.setAside(stored, opened.fault, `memory ${position}`));
    const entry = 'value' in opened ? opened.value.entry : null;
    return { position, id: must(subject.split('.').at(-1)), entry };
  }
}
