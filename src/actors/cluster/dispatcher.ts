import type { z } from 'zod';

import type { AttemptInput } from '../../domain/attempt.js';
import { backgroundOf } from '../../domain/cluster/briefing.js';
import {
  attemptOutputSchema,
  BEATS_PER_LEASE,
  jobSchema,
  PROTOCOL,
  type Answer,
  type Call,
  type Job,
} from '../../domain/cluster/jobs.js';
import { commitsNamedIn } from '../../domain/cluster/named-commits.js';
import {
  taskSchemas,
  type TaskInput,
  type TaskKind,
  type TaskOutput,
} from '../../domain/cluster/tasks.js';
import { addNew } from '../../domain/collections.js';
import type { PlanFact } from '../../domain/facts.js';
import { Problem } from '../../domain/problem.js';
import { plainFailure } from '../../domain/work.js';
import type { Cargo } from '../../services/cluster/cargo.js';
import type { Cluster } from '../../services/cluster/cluster.js';
import { Briefer } from './briefer.js';
import { fromNode, GONE, onNode, Posting, type JobEnd } from './posting.js';
import { QueueWatch } from './queue-watch.js';
import type { Site } from './site.js';

/** Work that has taken this many nodes with it is likely what ends them. */
const MAX_LOSSES = 3;
const TOO_MANY_LOSSES = `${MAX_LOSSES} nodes fell silent while they ran it`;

/** Counted for the process, so that no two jobs under one fence share a number. */
let jobs = 0;

type AttemptOutput = z.infer<typeof attemptOutputSchema>;

/** Has nodes do the jobs of a hosted plan, and fences out all but the one node that holds each. */
export class Dispatcher {
  readonly #postings = new Map<number, Posting>();
  readonly #losses = new Map<string, number>();
  readonly #unfit = new Set<string>();
  readonly #briefer: Briefer;
  readonly #cargo: Cargo;
  readonly #queueWatch: QueueWatch;
  readonly #timer: NodeJS.Timeout;
  #hangUp: (() => void) | undefined;

  private constructor(
    private readonly cluster: Cluster,
    private readonly site: Site,
  ) {
    this.#briefer = new Briefer(cluster, site);
    this.#cargo = cluster.cargo(site.writer.record.id);
    this.#queueWatch = new QueueWatch(cluster, site, this.#postings);
    this.#timer = setInterval(() => this.#checkSilences(), cluster.leaseMs / BEATS_PER_LEASE);
  }

  static async open(cluster: Cluster, site: Site): Promise<Dispatcher> {
    const dispatcher = new Dispatcher(cluster, site);
    dispatcher.#hangUp = await cluster.exchange.answerCalls(
      site.writer.record.id,
      (call) => dispatcher.#answer(call),
      (message) => site.writer.notice(message),
    );
    // Another host has the plan now, or nobody can write it. Either way no result can be kept.
    site.writer.listeners.add({
      failed() {
        for (const posting of dispatcher.#postings.values()) posting.end({ kind: 'stopped' });
      },
    });
    return dispatcher;
  }

  /** One that is lost ends as stopped, and its leaf tries the same worker again in a new epoch. */
  async attempt(input: AttemptInput, signal: AbortSignal): Promise<AttemptOutput> {
    const ending = await this.#post({ kind: 'attempt', input }, signal);
    const { leaf } = input;
    const again: AttemptOutput = {
      result: { kind: 'stopped' },
      facts: [{ type: 'SUBPLAN_SUSPENDED', data: {} }],
    };
    if (ending.kind === 'stopped') return signal.aborted ? { ...again, facts: [] } : again;
    if (ending.kind === 'lost') {
      const losses = (this.#losses.get(leaf.id) ?? 0) + 1;
      this.#losses.set(leaf.id, losses % MAX_LOSSES);
      if (losses === MAX_LOSSES) {
        const failure = plainFailure('system', TOO_MANY_LOSSES);
        return { result: { kind: 'failed', failure, change: null }, facts: [] };
      }
      this.#noteLoss(ending, leaf.title);
      return again;
    }
    const { result, facts } = attemptOutputSchema.parse(await this.#outputOf(ending));
    if (result.kind === 'blocked')
      result.reason.message = onNode(ending.node, result.reason.message);
    return { result, facts: facts.map((fact): PlanFact => fromNode(fact, ending.node)) };
  }

  async perform<Kind extends TaskKind>(
    kind: Kind,
    input: TaskInput<Kind>,
    signal: AbortSignal,
  ): Promise<TaskOutput<Kind>> {
    const job = jobSchema.parse({ kind, input });
    for (let losses = 0; losses < MAX_LOSSES;) {
      const ending = await this.#post(job, signal);
      signal.throwIfAborted();
      if (ending.kind === 'stopped') continue;
      if (ending.kind !== 'lost')
        return taskSchemas[kind].output.parse(await this.#outputOf(ending)) as TaskOutput<Kind>;
      if (++losses < MAX_LOSSES) this.#noteLoss(ending, `its ${kind}`);
    }
    const hint = 'See what ends them: perhaps they run out of memory.';
    throw new Problem('system_failed', `A ${kind} cannot be done: ${TOO_MANY_LOSSES}.`, hint);
  }

  close(): void {
    clearInterval(this.#timer);
    this.#queueWatch.close();
    this.#hangUp?.();
  }

  /** All that can fail here is done before the ticket goes out, so a claim is answered at once. */
  async #post(job: Job, signal: AbortSignal): Promise<Exclude<JobEnd, { kind: 'unfit' }>> {
    const { cluster, site } = this;
    const { record, fence } = site.writer;
    await site.writer.flushed();
    const background = backgroundOf(record, job.kind === 'attempt' ? job.input : null);
    const [repository, keeper] = [await site.repository(), await site.gatekeeper()];
    const ground = await this.#cargo.ship(commitsNamedIn([background, job]), repository);
    const briefed = await this.#briefer.current();
    if (signal.aborted) return { kind: 'stopped', node: '' };

    const address = { session: record.sessionId, plan: record.id };
    const ticket = { protocol: PROTOCOL, ...address, fence, job: ++jobs };
    const posting = new Posting(
      ticket,
      { kind: 'assigned', job, background, ground, leaseMs: cluster.leaseMs, ...briefed },
      { site, keeper, cargo: this.#cargo },
    );
    const stop = (): void => void (posting.stop() && cluster.exchange.stop(ticket));
    this.#postings.set(ticket.job, posting);
    signal.addEventListener('abort', stop);
    try {
      await cluster.queue.offer(posting.lane, ticket);
      const ending = await posting.ended;
      if (ending.kind !== 'unfit') return ending;
      const message = `Node ${ending.node} cannot work for this plan, so its jobs wait for another: ${ending.cause}`;
      if (addNew(this.#unfit, ending.node)) this.site.writer.notice(message);
    } finally {
      signal.removeEventListener('abort', stop);
      this.#postings.delete(ticket.job);
    }
    return this.#post(job, signal);
  }

  async #outputOf(ending: JobEnd & { kind: 'done' | 'failed' | 'tripped' }): Promise<unknown> {
    if (ending.kind === 'done') return ending.output;
    if (ending.kind === 'tripped') return (await this.site.gatekeeper()).trip(ending.violation);
    const { code, message, hint } = ending.reason;
    throw new Problem(code, onNode(ending.node, message), hint);
  }

  /** A later host's jobs are not for this one to deny. */
  async #answer(call: Call): Promise<Answer | null> {
    const { fence } = this.site.writer;
    if (call.fence > fence) return null;
    const posting = call.fence === fence ? this.#postings.get(call.job) : undefined;
    return posting ? posting.answer(call) : GONE;
  }

  /** It counts checks and not time, so this process's own sleep or absence is nobody's silence. */
  #checkSilences(): void {
    const { cluster } = this;
    const couldHear = cluster.wasPresentFor(cluster.leaseMs / BEATS_PER_LEASE);
    for (const posting of this.#postings.values()) {
      posting.silentChecks = couldHear ? posting.silentChecks + 1 : 0;
      if (!posting.isClaimed) continue;
      posting.isExcused ||= !couldHear;
      if (posting.silentChecks > BEATS_PER_LEASE)
        posting.end({ kind: posting.isExcused ? 'stopped' : 'lost' });
    }
  }

  #noteLoss({ node }: JobEnd, what: string): void {
    const silence = `${this.cluster.leaseMs / 1000} s`;
    this.site.writer.notice(
      `Node ${node} has been silent for ${silence}, so ${what} goes to another.`,
    );
  }
}
