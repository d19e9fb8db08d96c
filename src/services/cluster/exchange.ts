import { RequestStrategy, type Msg } from 'nats';

import {
  answerSchema,
  callSchema,
  lifecycleEventSchema,
  nodeStatusSchema,
  stopSchema,
  type Answer,
  type Call,
  type LifecycleEvent,
  type NodeStatus,
  type Ticket,
} from '../../domain/cluster/jobs.js';
import { ANY, ANY_PLAN, subjects, type Address } from '../../domain/cluster/subjects.js';
import { must } from '../../domain/collections.js';
import { messageOf, Problem } from '../../domain/problem.js';
import { isPassing, isUnheard } from '../nats/errors.js';
import { REQUEST_TIMEOUT_MS, type Link } from '../nats/link.js';
import { decode, encode, type Post } from '../nats/post.js';
import { requestProblem } from '../nats/problems.js';
import type { Exchange } from './cluster.js';

const ROLL_CALL_MS = 500;

export class NatsExchange implements Exchange {
  /** A call that is sent again is sealed once. */
  readonly #sealed = new WeakMap<Call, Uint8Array>();

  constructor(
    private readonly link: Link,
    private readonly post: Post,
  ) {}

  async call(ticket: Ticket, call: Call): Promise<Answer | null> {
    const { link, post } = this;
    if (link.isAway) return null;
    const data = this.#sealed.get(call) ?? (await post.seal(ticket.plan, call));
    this.#sealed.set(call, data);
    const reply = await link.connection
      .request(subjects.job(ticket, call.type), data, { timeout: REQUEST_TIMEOUT_MS })
      .catch((error: unknown) => {
        if (isPassing(error)) return null;
        throw requestProblem(error, link.where);
      });
    if (!reply) return null;
    const opened = await post.openStrangers(reply.data, answerSchema);
    if ('value' in opened) return opened.value;
    const hint = 'Run the same release of cleveragents-ts on the host and on every node.';
    throw new Problem('system_failed', post.setAside(reply, opened.fault), hint);
  }

  answerCalls(
    planId: string,
    answer: (call: Call) => Promise<Answer | null>,
    report: (message: string) => void,
  ): Promise<() => void> {
    const { post } = this;
    return this.#listen(subjects.job({ session: ANY, plan: planId }, ANY), async (message) => {
      if (message.subject.endsWith('.STOP')) return;
      const opened = await post.openStrangers(message.data, callSchema);
      if ('fault' in opened) report(post.setAside(message, opened.fault));
      const given: Answer | null =
        'value' in opened ? await answer(opened.value) : { kind: 'gone' };
      if (given) message.respond(await post.seal(planId, given));
    });
  }

  stop(ticket: Ticket): void {
    const { fence, job } = ticket;
    this.link.connection.publish(
      subjects.job(ticket, 'STOP'),
      encode({ type: 'STOP', fence, job }),
    );
  }

  onStop(listener: (stopped: Pick<Ticket, 'plan' | 'fence' | 'job'>) => void): Promise<() => void> {
    return this.#listen(subjects.job(ANY_PLAN, 'STOP'), (message) => {
      const read = decode(message.data, stopSchema);
      if ('value' in read)
        listener({ ...read.value, plan: must(message.subject.split('.').at(-2)) });
      else this.link.say(this.post.setAside(message, read.fault));
    });
  }

  async rollCall(): Promise<NodeStatus[]> {
    const options = { strategy: RequestStrategy.Timer, maxWait: ROLL_CALL_MS };
    const nodes: NodeStatus[] = [];
    try {
      for await (const { data } of await this.link.connection.requestMany(
        subjects.nodes,
        '',
        options,
      )) {
        const read = decode(data, nodeStatusSchema);
        if ('value' in read) nodes.push(read.value);
      }
    } catch (error) {
      if (!isUnheard(error)) throw requestProblem(error, this.link.where);
    }
    return nodes;
  }

  answerRollCalls(status: () => NodeStatus): Promise<() => void> {
    return this.#listen(subjects.nodes, (message) => void message.respond(encode(status())));
  }

  publishLifecycle(address: Address, event: LifecycleEvent): void {
    const data = encode(lifecycleEventSchema.parse(event));
    this.link.connection.publish(subjects.lifecycle(address, event.type), data);
  }

  async #listen(
    subject: string,
    hear: (message: Msg) => Promise<void> | void,
  ): Promise<() => void> {
    const { link } = this;
    const handle = async (message: Msg): Promise<void> => hear(message);
    const subscription = link.connection.subscribe(subject, {
      callback(error, message) {
        if (error) return;
        handle(message).catch((cause: unknown) => {
          if (!link.connection.isClosed())
            link.say(`A message on ${message.subject} went unanswered: ${messageOf(cause)}`);
        });
      },
    });
    await link.flush();
    // A request that is on its way still gets its answer.
    return () => void subscription.drain().catch(() => null);
  }
}
