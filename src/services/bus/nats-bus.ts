import { EventEmitter, once } from 'node:events';

import { ANY, subjects } from '../../domain/cluster/subjects.js';
import { planCommandSchema, type PlanCommand } from '../../domain/commands.js';
import type { Entry, PlanFact } from '../../domain/facts.js';
import type { Journal } from '../journal/journal.js';
import type { Link } from '../nats/link.js';
import type { Post } from '../nats/post.js';
import type { Bus } from './bus.js';
import { followJournal } from './following.js';

/** An event wakes a follower at once. This covers one that was missed while the server was away. */
const LOOK_MS = 1000;

export class NatsBus implements Bus {
  constructor(
    private readonly link: Link,
    private readonly post: Post,
    private readonly journal: Journal,
  ) {}

  async send(planId: string, command: PlanCommand): Promise<void> {
    const data = await this.post.seal(planId, command);
    this.link.connection.publish(subjects.command(planId), data);
    await this.link.flush();
  }

  async commands(planId: string, signal: AbortSignal): Promise<AsyncIterable<PlanCommand>> {
    const { link, post } = this;
    const messages = link.connection.subscribe(subjects.command(planId));
    signal.addEventListener('abort', () => messages.unsubscribe());
    await link.flush();
    return (async function* () {
      for await (const message of messages) {
        // A consumer can deliver any stream's messages here, past the permissions of this subject.
        if (message.subject !== subjects.command(planId)) continue;
        const opened = await post.openStrangers(message.data, planCommandSchema);
        if ('value' in opened) yield opened.value;
        else link.say(post.setAside(message, opened.fault));
      }
    })();
  }

  /** The journal is what is read, so that no gap and no repeat among the events can show. */
  async *follow(
    planId: string,
    afterSeq: number,
    signal: AbortSignal,
  ): AsyncIterable<Entry<PlanFact>[]> {
    const { link } = this;
    const bell = new EventEmitter();
    let hasRung = false;
    const ring = (): void => {
      hasRung = true;
      bell.emit('ring');
    };
    const subject = subjects.event({ session: ANY, plan: planId }, ANY);
    const events = link.connection.subscribe(subject, { callback: ring });
    const timer = setInterval(ring, LOOK_MS);
    const pause = async (): Promise<boolean> => {
      if (!hasRung) await once(bell, 'ring', { signal }).catch(() => null);
      await link.present(signal).catch(() => null);
      hasRung = false;
      return !signal.aborted;
    };
    try {
      yield* followJournal(this.journal, planId, afterSeq, pause);
    } finally {
      clearInterval(timer);
      events.unsubscribe();
    }
  }
}
