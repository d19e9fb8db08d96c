import {
  createActor,
  fromPromise,
  waitFor,
  type Actor,
  type ActorRefFrom,
  type PromiseActorLogic,
} from 'xstate';

import { must } from '../domain/collections.js';
import type { PlanCommand } from '../domain/commands.js';
import { problemOf } from '../domain/problem.js';
import { reasons } from '../domain/reasons.js';
import type { SessionRecord } from '../domain/records/session.js';
import { isUnderWay, type PlanReport } from '../domain/views/report.js';
import { steps } from '../machines/effects.js';
import type { PlanInput } from '../machines/plan-setup.js';
import type { planMachine } from '../machines/plan.js';
import { sessionMachine } from '../machines/session.js';
import type { Journal } from '../services/journal/journal.js';
import type { Services } from './services.js';
import { readSession, writeSession } from './session-writer.js';

export type StopCommand = Extract<PlanCommand, { type: 'SUSPEND' | 'CANCEL' }>;
export type PlanRef = ActorRefFrom<typeof planMachine>;

/** Resolves once the plan is at rest, whichever process hosts it. */
export type StopPlan = (planId: string, command: StopCommand) => Promise<unknown>;

export async function plansOf(journal: Journal, sessionId: string): Promise<PlanReport[]> {
  return (await journal.summaries('plan')).filter(({ session_id }) => session_id === sessionId);
}

/** A session in this process: the parent of those of its plans that are hosted here. */
export class SessionActor {
  readonly #actor: Actor<typeof sessionMachine>;
  readonly #plans = new Map<string, { logic: typeof planMachine; input: PlanInput }>();
  /** Rejects if a bug in any machine of the session's tree brings the tree down. */
  readonly crashed: Promise<never>;

  constructor(
    private readonly services: Pick<Services, 'journal' | 'inspect'>,
    private readonly record: SessionRecord,
    private readonly stopPlan: StopPlan,
  ) {
    this.#actor = createActor(this.#logic(), { input: record, inspect: services.inspect });
    this.crashed = new Promise((_, error) => this.#actor.subscribe({ error }));
    this.crashed.catch(() => null);
    this.#actor.start();
  }

  get isRunning(): boolean {
    return this.#actor.getSnapshot().status === 'active';
  }

  spawn(logic: typeof planMachine, input: PlanInput): PlanRef {
    this.#plans.set(input.id, { logic, input });
    this.#actor.send({ type: 'HOST_PLAN', planId: input.id });
    const children: Record<string, unknown> = this.#actor.getSnapshot().children;
    return must(children[input.id]) as PlanRef;
  }

  drop(planId: string): void {
    this.#plans.delete(planId);
    if (this.isRunning) this.#actor.send({ type: 'DROP_PLAN', planId });
  }

  journalFailed(error: unknown): void {
    this.#actor.send({ type: 'JOURNAL_FAILED', error });
  }

  /** Resolves once the step is recorded and the session's plans have followed. */
  async take(type: 'SUSPEND' | 'RESUME' | 'STOP'): Promise<void> {
    const idle = (): Promise<unknown> => waitFor(this.#actor, (state) => !state.hasTag('busy'));
    await idle();
    if (this.isRunning) this.#actor.send({ type });
    await idle();
    const { failure } = this.#actor.getSnapshot().context;
    if (failure) throw problemOf(failure);
  }

  stop(): void {
    this.#actor.stop();
  }

  #logic(): typeof sessionMachine {
    const effect = (work: () => Promise<unknown>): PromiseActorLogic<undefined, undefined> =>
      fromPromise(async () => void (await work()));
    return sessionMachine.provide({
      actors: {
        suspendPlans: effect(() => this.#suspend()),
        cancelPlans: effect(() => this.#cancel()),
        recordResume: effect(() => this.#write('SESSION_RESUMED', 'ACTIVE')),
      },
      actions: {
        spawnPlan: steps(({ enqueue }, id) => {
          const { logic, input } = must(this.#plans.get(id));
          enqueue.spawnChild(logic, { id, input });
        }),
        stopPlan: steps(({ enqueue }, id) => enqueue.stopChild(id)),
        haltChildren: steps(({ context, enqueue }) => {
          const reason = must(context.failure);
          for (const id of this.#plans.keys()) enqueue.sendTo(id, { type: 'SUSPEND', reason });
        }),
      },
    });
  }

  /** Recorded first, so that no plan starts behind its back. */
  async #suspend(): Promise<void> {
    await this.#write('SESSION_SUSPENDED', 'SUSPENDED');
    const command = { type: 'SUSPEND' as const, reason: reasons.sessionSuspended(this.record.id) };
    await this.#stopPlans(command, ['CREATE', 'ACTIVE']);
  }

  /** Recorded last, so that an interrupted stop can be made again. */
  async #cancel(): Promise<void> {
    await this.#stopPlans({ type: 'CANCEL' }, ['CREATE', 'ACTIVE', 'SUSPENDED', 'ERRORED']);
    await this.#write('SESSION_STOPPED', 'TERMINATED');
  }

  async #stopPlans(command: StopCommand, states: PlanReport['state'][]): Promise<void> {
    const plans = await plansOf(this.services.journal, this.record.id);
    const affected = plans.filter((plan) => states.includes(plan.state) || isUnderWay(plan));
    await Promise.all(affected.map(({ id }) => this.stopPlan(id, command)));
  }

  async #write(
    type: 'SESSION_SUSPENDED' | 'SESSION_RESUMED' | 'SESSION_STOPPED',
    unlessIn: SessionRecord['state'],
  ): Promise<void> {
    const { id } = this.record;
    if ((await readSession(this.services.journal, id)).state === unlessIn) return;
    await writeSession(this.services.journal, id, { type, data: {} });
  }
}
