import { seatOf } from '../../actors/plan-repository.js';
import { readPlan } from '../../actors/plan-writer.js';
import { addNew } from '../../domain/collections.js';
import { messageOf } from '../../domain/problem.js';
import { isAnswered } from '../../domain/records/approvals.js';
import type { Context } from '../context.js';
import { list, show, type PlanView } from '../plan-reports.js';
import { resume } from '../plan-running.js';

const ROUND_MS = 30_000;

/** What a server does unasked: it takes up unfinished plans, and ends the sessions that it has kept. */
export class Upkeep {
  /** The plans that wait for an answer, which may be given past the server. */
  readonly #waits = new Map<string, AbortController>();
  readonly #failed = new Set<string>();
  #timer: NodeJS.Timeout | undefined;
  #hasStopped = false;

  constructor(
    private readonly context: Context,
    private readonly say: (message: string) => void,
  ) {}

  /** Resolves to the plans that it has resumed. */
  async start(): Promise<string[]> {
    this.#timer = setInterval(() => void this.#round().catch(this.#complain), ROUND_MS);
    const plans = await this.#plansHere().catch((error: unknown) => (this.#complain(error), []));
    for (const plan of plans) if (plan.owner !== null) this.#awaitAnswer(plan);
    return this.#takeUp(plans);
  }

  stop(): void {
    this.#hasStopped = true;
    clearInterval(this.#timer);
    for (const wait of this.#waits.values()) wait.abort();
  }

  rested(planId: string): void {
    if (this.#hasStopped) return;
    show(this.context, planId).then((plan) => this.#awaitAnswer(plan), this.#complain);
  }

  /** A person who kills their own command while the server runs does not want it back. */
  async #round(): Promise<void> {
    const { host, services } = this.context;
    await this.#takeUp((await this.#plansHere()).filter(({ owner }) => owner !== null));
    for (const { id, state, kept_until } of await services.journal.summaries('session'))
      if (kept_until && state !== 'TERMINATED') await host.endIfSpent(id);
  }

  /** On a cluster, the others are for a server that has their clones. */
  async #plansHere(): Promise<PlanView[]> {
    const seat = await seatOf(this.context.services);
    return (await list(this.context)).filter((plan) => plan.seat === seat).reverse();
  }

  async #takeUp(plans: readonly PlanView[]): Promise<string[]> {
    const resumed: string[] = [];
    for (const { id, state, host_pid, reason_code } of plans) {
      const isUnfinished = (state === 'ACTIVE' && host_pid === null) || reason_code === 'drained';
      if (isUnfinished && !this.#failed.has(id) && (await this.#resume(id))) resumed.push(id);
    }
    return resumed;
  }

  async #resume(id: string, ifAnswered = false): Promise<boolean> {
    try {
      if (!this.#hasStopped) await resume(this.context, id, { detach: true, ifAnswered });
      return !this.#hasStopped;
    } catch (error) {
      if (addNew(this.#failed, id)) this.say(`Plan ${id} cannot go on here: ${messageOf(error)}`);
      return false;
    }
  }

  #awaitAnswer({ id, reason_code }: PlanView): void {
    this.#waits.get(id)?.abort();
    if (reason_code !== 'awaiting_approval' || this.#hasStopped) return;
    const wait = new AbortController();
    this.#waits.set(id, wait);
    void this.#answered(id, wait.signal)
      .then((isDue) => isDue && this.#resume(id, true), this.#complain)
      .finally(() => this.#waits.get(id) === wait && this.#waits.delete(id));
  }

  /** Resolves to false if the plan goes on or ends by other means. */
  async #answered(id: string, signal: AbortSignal): Promise<boolean> {
    const { journal, bus } = this.context.services;
    const { seq, isDue } = await readPlan(journal, id).then((record) => ({
      seq: record.seq,
      isDue: isAnswered(record),
    }));
    if (isDue) return true;
    for await (const page of bus.follow(id, seq, signal)) {
      for (const { fact } of page) {
        if (fact.type === 'APPROVAL_ANSWERED') return true;
        if (fact.type === 'PLAN_ACTIVATED' || fact.type === 'PLAN_TERMINATED') return false;
      }
    }
    return false;
  }

  readonly #complain = (error: unknown): void => {
    if (!this.#hasStopped) this.say(messageOf(error));
  };
}
