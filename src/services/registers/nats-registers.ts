import { randomUUID } from 'node:crypto';

import { z } from 'zod';

import { ANY, subjects } from '../../domain/cluster/subjects.js';
import type { Link } from '../nats/link.js';
import type { Post } from '../nats/post.js';
import { STREAMS } from '../nats/streams.js';
import { SubjectLog } from '../nats/subject-log.js';
import type { RegisterKind, Registers, Revised } from './registers.js';

/** The nonce tells its writer's own message from another's, when a write was not answered. */
const messageSchema = z.object({ nonce: z.string(), value: z.unknown() });

/**
 * The stream of bodies keeps the last message of each subject, and only hosts may use it. So a
 * register needs no stream or permission of its own. No plan has a kind's name as its id.
 */
export class NatsRegisters implements Registers {
  constructor(
    private readonly link: Link,
    private readonly post: Post,
  ) {}

  async read(kind: RegisterKind, key: string): Promise<Revised> {
    const { value, revision } = await this.#last(subjects.body(kind, key));
    return { value, revision };
  }

  async swap(kind: RegisterKind, key: string, value: unknown, revision: number): Promise<boolean> {
    const [subject, nonce] = [subjects.body(kind, key), randomUUID()];
    const data = await this.post.seal(kind, { nonce, value });
    const position = await new SubjectLog(this.link, STREAMS.bodies, subject).swap(revision, data);
    return position !== null || (await this.#last(subject)).nonce === nonce;
  }

  async keys(kind: RegisterKind, prefix: string): Promise<string[]> {
    const log = new SubjectLog(this.link, STREAMS.bodies, subjects.body(kind, ANY));
    return (await log.subjects())
      .map(([subject]) => subject.slice(log.subject.length - 1))
      .filter((key) => key.startsWith(prefix));
  }

  async #last(subject: string): Promise<Revised & { nonce?: string }> {
    const stored = await new SubjectLog(this.link, STREAMS.bodies, subject).last();
    if (!stored) return { value: undefined, revision: 0 };
    const opened = await this.post.open(stored.data, messageSchema);
    if ('value' in opened) return { ...opened.value, revision: stored.position };
    this.link.say(this.post.setAside(stored, opened.fault, `body-${stored.position}`));
    return { value: undefined, revision: stored.position };
  }
}
