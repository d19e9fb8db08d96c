import { withPlan } from '../../actors/lease.js';
import { seatOf } from '../../actors/plan-repository.js';
import { readPlan } from '../../actors/plan-writer.js';
import { messageOf, Problem } from '../../domain/problem.js';
import { reasons } from '../../domain/reasons.js';
import { isAnswered } from '../../domain/records/approvals.js';
import type { PlanRecord } from '../../domain/records/plan.js';
import { goalOf, suggestionText } from '../../domain/triggers/view.js';
import { isUnderWay } from '../../domain/views/report.js';
import type { Context } from '../context.js';
import { list, show, type PlanView } from '../plans/reports.js';
import { takeUp } from '../plans/running.js';
import { poll, type TriggerNews } from '../triggers/triggers.js';
import { fillWarmPool } from '../vm-upkeep.js';

const ROUND_MS = 30_000;
const MAX_SKIPPED_ROUNDS = 120;

/** What a server does unasked: it takes up unfinished plans, ends kept sessions, and tends triggers. */
export class Upkeep {
  /** The plans that wait for an answer, which may be given past the server. */
  readonly #waits = new Map<string, AbortController>();
  /** The plans that were taken up and have not come to rest since. Each try doubles the wait. */
  readonly #tried = new Map<string, { tries: number; dueRound: number }>();
  #rounds = 0;
  #timer: NodeJS.Timeout | undefined;
  readonly #stopping = new AbortController();

  constructor(
    private readonly context: Context,
    private readonly say: (message: string) => void,
  ) {}

  /** Resolves to the plans that it has resumed. */
  async start(): Promise<string[]> {
    this.#timer = setInterval(() => void this.#round().catch(this.#complain), ROUND_MS);
    await fillWarmPool(this.context);
    const plans = await this.#plansHere().catch((error: unknown) => (this.#complain(error), []));
    for (const plan of plans) if (plan.owner !== null) this.#awaitAnswer(plan);
    const resumed = await this.#takeUpAll(plans);
    await this.#tendTriggers().catch(this.#complain);
    return resumed;
  }

  get #hasStopped(): boolean {
    return this.#stopping.signal.aborted;
  }

  stop(): void {
    this.#stopping.abort();
    clearInterval(this.#timer);
    for (const wait of this.#waits.values()) wait.abort();
  }

  rested(planId: string): void {
    this.#tried.delete(planId);
    if (this.#hasStopped) return;
    show(this.context, planId).then((plan) => this.#awaitAnswer(plan), this.#complain);
  }

  async #round(): Promise<void> {
    const { host, services } = this.context;
    this.#rounds += 1;
    await this.#takeUpAll(await this.#plansHere());
    for (const { id, state, kept_until } of await services.journal.summaries('session'))
      if (kept_until && state !== 'TERMINATED') await host.endIfSpent(id);
    await this.#tendTriggers();
  }

  async #tendTriggers(): Promise<void> {
    if (this.#hasStopped) return;
    for (const news of await poll(this.context, { signal: this.#stopping.signal }))
      this.say(newsText(news));
  }

  /** On a cluster, the others are for a server that has their clones. */
  async #plansHere(): Promise<PlanView[]> {
    const seat = await seatOf(this.context.services);
    return (await list(this.context)).filter((plan) => plan.seat === seat).reverse();
  }

  async #takeUpAll(plans: readonly PlanView[]): Promise<string[]> {
    const resumed: string[] = [];
    for (const plan of plans) {
      const tried = this.#tried.get(plan.id);
      const isLeft = isUnderWay(plan) || (tried && plan.reason_code === 'awaiting_approval');
      if (!isLeft || plan.host_pid !== null || (tried?.dueRound ?? 0) > this.#rounds) continue;
      if (await this.#takeUp(plan.id)) resumed.push(plan.id);
    }
    return resumed;
  }

  async #takeUp(id: string): Promise<boolean> {
    const tries = (this.#tried.get(id)?.tries ?? 0) + 1;
    const dueRound = this.#rounds + Math.min(2 ** (tries - 1), MAX_SKIPPED_ROUNDS);
    this.#tried.set(id, { tries, dueRound });
    try {
      const record = await readPlan(this.context.services.journal, id);
      if (this.#hasStopped || !(isUnfinished(record) || isAnswered(record))) return false;
      const why =
        this.#objectionTo(record) ??
        (await takeUp(this.context, record).then(() => null, refusalOf));
      if (why !== null) await this.#leave(record, why);
      return why === null;
    } catch (error) {
      this.#complain(`Plan ${id} cannot go on yet: ${messageOf(error)}`);
      return false;
    }
  }

  #objectionTo({ activation, owner, status }: PlanRecord): string | null {
    if (activation.by_program) return "It needs a program's own services.";
    // A person who kills their own command while the server runs does not want it back.
    const wasKilled = owner === undefined && status.state === 'ACTIVE' && this.#rounds > 0;
    return wasKilled ? 'No caller has made it.' : null;
  }

  /** Or it would seem to be at work for ever, and its callers would wait. */
  async #leave(record: PlanRecord, why: string): Promise<void> {
    const { host, services } = this.context;
    const [{ id, seq }, reason] = [record, reasons.abandoned(record.id, why)];
    this.#complain(`Plan ${id} is not resumed. ${why}`);
    if (!isUnfinished(record)) return;
    await withPlan<unknown>(services, id, {
      elsewhere: () => Promise.resolve(null),
      here: async (writer) =>
        writer.record.seq === seq && host.stopAtRest(writer, { type: 'SUSPEND', reason }),
    });
    this.#tried.delete(id);
  }

  #awaitAnswer({ id, reason_code }: PlanView): void {
    this.#waits.get(id)?.abort();
    if (reason_code !== 'awaiting_approval' || this.#hasStopped) return;
    const wait = new AbortController();
    this.#waits.set(id, wait);
    void this.#answered(id, wait.signal)
      .then((hasAnswer) => hasAnswer && this.#takeUp(id), this.#complain)
      .finally(() => this.#waits.get(id) === wait && this.#waits.delete(id));
  }

  /** Resolves to false if the plan goes on or ends by other means. */
  async #answered(id: string, signal: AbortSignal): Promise<boolean> {
    const { journal, bus } = this.context.services;
    // The record itself is not held through the wait.
    const { seq, hasAnswer } = await readPlan(journal, id).then((record) => ({
      seq: record.seq,
      hasAnswer: isAnswered(record),
    }));
    if (hasAnswer) return true;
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

function newsText(news: TriggerNews): string {
  if (news.kind === 'failed') return `Trigger ${news.trigger_id} is not run: ${news.message}`;
  const { trigger } = news;
  const about = `For ${trigger.user}, in ${trigger.project}:`;
  return news.kind === 'suggested'
    ? `${about} ${suggestionText(trigger)}`
    : `${about} trigger ${trigger.id} runs "${goalOf(trigger)}" as plan ${news.plan.id}, on a branch of its own.`;
}

function isUnfinished({ status: { state, reason } }: PlanRecord): boolean {
  return isUnderWay({ state, reason_code: reason?.code ?? null });
}

/** The cause, if another try would meet the same. */
function refusalOf(error: unknown): string {
  if (error instanceof Problem && ['bad_input', 'wrong_state'].includes(error.code))
    return error.message;
  throw error;
}
