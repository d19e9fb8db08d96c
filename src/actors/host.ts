import { waitFor } from 'xstate';

import type { PlanCommand } from '../domain/commands.js';
import { toEvent, type PlanEvent } from '../domain/events.js';
import { newId } from '../domain/ids.js';
import { reasons } from '../domain/reasons.js';
import { tickMs } from '../domain/records/active-time.js';
import type { PlanRecord } from '../domain/records/plan.js';
import type { SessionRecord } from '../domain/records/session.js';
import type { PlanReport } from '../domain/views/report.js';
import type { ToPlan } from '../machines/plan-setup.js';
import { publishLifecycle } from './cluster/lifecycle.js';
import { finishPiece } from './effects/pieces.js';
import { teach, type Learner } from './learners.js';
import { byCommand, withPlan } from './lease.js';
import { Notifier } from './notifier.js';
import { planLogic } from './plan-actor.js';
import { findRepository, openPlanRepository, seatOf } from './plan-repository.js';
import type { PlanWriter } from './plan-writer.js';
import type { Services } from './services.js';
import { plansOf, SessionActor, type PlanRef, type StopCommand } from './session-actor.js';
import { readSession, writeSession } from './session-writer.js';
import { Workshop } from './workshop.js';

export interface Watch {
  /** Aborting suspends the plan, as Ctrl-C does. */
  signal?: AbortSignal;
  /** Hears each batch of events once it is durable, with the plan as they leave it. */
  observer?: (events: PlanEvent[], report: PlanReport) => void;
}

/** The reason of a signal that suspends plans because their server stops. */
export const DRAINED = Symbol('drained');

/** The actors that live in this process. */
export class Host {
  readonly #sessions = new Map<string, { actor: SessionActor; users: number }>();

  constructor(
    private readonly services: Services,
    private readonly learners: readonly Learner[] = [],
  ) {}

  async startSession(
    start: Omit<SessionRecord, 'id' | 'state' | 'seat' | 'created_at'>,
    id = newId(),
  ): Promise<SessionRecord> {
    const seat = await seatOf(this.services);
    const data = { ...start, ...(seat && { seat }) };
    return writeSession(this.services.journal, id, { type: 'SESSION_STARTED', data });
  }

  /** Gives `work` the session's actor, which lives for as long as anything here uses it. */
  async inSession<T>(record: SessionRecord, work: (actor: SessionActor) => Promise<T>): Promise<T> {
    const entry = this.#sessions.get(record.id) ?? {
      actor: new SessionActor(this.services, record, (id, how) => this.stopPlan(id, how)),
      users: 0,
    };
    this.#sessions.set(record.id, entry);
    entry.users += 1;
    try {
      return await work(entry.actor);
    } finally {
      if (--entry.users === 0) {
        this.#sessions.delete(record.id);
        entry.actor.stop();
      }
    }
  }

  /** The plan's session. A plan that has outlived its own gets a new one. */
  async sessionOf(writer: PlanWriter): Promise<SessionRecord> {
    const { sessionId, repository, owner } = writer.record;
    const own = await readSession(this.services.journal, sessionId);
    if (own.state !== 'TERMINATED') return own;
    const session = await this.startSession({
      profile: own.profile,
      repository,
      implicit: true,
      owner,
    });
    writer.write({ type: 'PLAN_LINKED', data: { session_id: session.id, repository } });
    return session;
  }

  /** Tells the observer and the logger of each batch that `writer` stores from now on. */
  observe(writer: PlanWriter, { observer }: Watch = {}): void {
    const { logger } = this.services;
    if (!observer && !logger) return;
    writer.listeners.add({
      stored(entries, report) {
        const events = entries.map((entry) => toEvent(writer.record.id, entry));
        for (const { type, time: _, ...event } of events) {
          logger?.[event.subplan_id ? 'debug' : 'info'](event, type);
        }
        observer?.(events, report);
      },
    });
  }

  /** Brings the plan to life with `first`, and resolves once it is at rest and cleaned up after. */
  async drive(writer: PlanWriter, first: ToPlan, signal?: AbortSignal): Promise<void> {
    const { record } = writer;
    const shop = new Workshop(this.services, writer);
    const [session, cluster] = [await this.sessionOf(writer), await this.services.cluster()];
    this.services.onSecrets?.(await shop.secrets.known());
    await this.inSession(session, async (parent) => {
      const hosting = new AbortController();
      const commands = await this.services.bus.commands(record.id, hosting.signal);
      const input = { id: record.id, status: record.status, readRecord: () => record };
      const plan = parent.spawn(planLogic(shop, cluster !== null), input);
      const lifecycle = cluster && publishLifecycle(cluster.exchange, plan, record);
      const failed = (error: unknown): void => parent.journalFailed(error);
      writer.listeners.add({ failed });
      const notifier = new Notifier(shop);
      writer.listeners.add(notifier);
      try {
        plan.send(first);
        keepTime(writer, hosting.signal);
        interruptOn(signal, plan, record.id, hosting.signal);
        obey(commands, plan, shop).catch(failed);
        if (first.type === 'RUN') this.#followSession(plan, writer).catch(failed);
        await Promise.race([parent.crashed, waitFor(plan, (state) => !state.matches('ACTIVE'))]);
      } finally {
        hosting.abort();
        lifecycle?.unsubscribe();
        parent.drop(record.id);
        await shop.close();
      }
      await this.learnFrom(writer);
      await notifier.rested();
    });
    if (record.status.state === 'TERMINATED') await this.endIfSpent(session.id);
  }

  /** Shows the learners a plan that is at rest, has ended or is undone. */
  learnFrom(writer: PlanWriter): Promise<void> {
    return teach(this.learners, this.services, writer);
  }

  /** Suspends or cancels a plan, whichever process hosts it, and resolves once it is at rest. */
  stopPlan(id: string, command: StopCommand): Promise<PlanRecord> {
    return withPlan(this.services, id, {
      // The host has stopped when its lease is free.
      elsewhere: byCommand(this.services, id, () => ({ command, isDone: () => false })),
      here: (writer) => this.stopAtRest(writer, command),
    });
  }

  /** The same for a plan that no process hosts. */
  async stopAtRest(writer: PlanWriter, command: StopCommand): Promise<PlanRecord> {
    this.observe(writer);
    await this.atRest(writer, finishPiece);
    if (command.type === 'SUSPEND' && isLeftToServer(writer.record))
      writer.write({ type: 'PLAN_SUSPENDED', data: { reason: command.reason } });
    if (writer.record.status.state !== 'TERMINATED') await this.drive(writer, command);
    return writer.record;
  }

  /** Runs an effect on a plan that has no actor, and leaves no workspace behind. */
  async atRest<T>(writer: PlanWriter, work: (shop: Workshop) => Promise<T>): Promise<T> {
    const shop = new Workshop(this.services, writer);
    return work(shop).finally(() => shop.close());
  }

  /** Does what a host that died at the plan's very end left undone. */
  async tidyUp(writer: PlanWriter): Promise<void> {
    const { record, fence } = writer;
    await this.services.workspaces.sweep(record.id, fence);
    if (record.repository) await (await findRepository(this.services, record.repository))?.tidy();
    await this.learnFrom(writer);
    await this.endIfSpent(record.sessionId);
  }

  /** A session that was made for a plan ends with its plans. */
  async endIfSpent(sessionId: string): Promise<void> {
    const { journal } = this.services;
    const { implicit, state, kept_until } = await readSession(journal, sessionId);
    const isKept = kept_until !== undefined && Date.now() < Date.parse(kept_until);
    if (!implicit || isKept || state === 'TERMINATED') return;
    if ((await plansOf(journal, sessionId)).some((plan) => plan.state !== 'TERMINATED')) return;
    await writeSession(journal, sessionId, { type: 'SESSION_STOPPED', data: {} });
  }

  /** A session that was suspended just as the plan started did not see it running. */
  async #followSession(plan: PlanRef, writer: PlanWriter): Promise<void> {
    await writer.flushed();
    const { id, state } = await readSession(this.services.journal, writer.record.sessionId);
    if (state === 'SUSPENDED')
      tell(plan, { type: 'SUSPEND', reason: reasons.sessionSuspended(id) });
  }
}

/** It is at rest, and yet a server would go on with it unasked. */
function isLeftToServer({ status: { reason }, owner }: PlanRecord): boolean {
  return (
    reason?.code === 'drained' || (reason?.code === 'awaiting_approval' && owner !== undefined)
  );
}

function tell(plan: PlanRef, event: ToPlan): void {
  if (plan.getSnapshot().status === 'active') plan.send(event);
}

function keepTime(writer: PlanWriter, until: AbortSignal): void {
  const { record } = writer;
  const halfMs = tickMs(record.status) / 2;
  const timer = setInterval(() => {
    const isDue = record.status.state === 'ACTIVE' && Date.now() - record.hostedMs >= halfMs;
    if (isDue) writer.write({ type: 'CLOCK_TICKED', data: {} });
  }, halfMs);
  until.addEventListener('abort', () => clearInterval(timer));
}

function interruptOn(
  signal: AbortSignal | undefined,
  plan: PlanRef,
  id: string,
  until: AbortSignal,
): void {
  const interrupt = (): void => {
    const reason = signal?.reason === DRAINED ? reasons.drained(id) : reasons.interrupted(id);
    tell(plan, { type: 'SUSPEND', reason });
  };
  if (signal?.aborted) return interrupt();
  // On Node 20, the option `signal` lets listeners pile up on a signal that many plans share.
  signal?.addEventListener('abort', interrupt);
  until.addEventListener('abort', () => signal?.removeEventListener('abort', interrupt));
}

async function obey(
  commands: AsyncIterable<PlanCommand>,
  plan: PlanRef,
  { services, writer }: Workshop,
): Promise<void> {
  for await (const command of commands) {
    // A person may have made the change on another machine.
    if (command.type === 'CORRECT' && command.correction.change)
      await openPlanRepository(services, writer.record);
    // Once the plan is at rest, the sender takes the lease and acts by itself.
    if (!plan.getSnapshot().matches('ACTIVE')) return;
    if (command.type === 'PUBLISH') publish(writer, command.event);
    else if (command.type === 'DISMISS') dismiss(writer, command);
    else tell(plan, command);
  }
}

export function publish(
  writer: PlanWriter,
  event: Extract<PlanCommand, { type: 'PUBLISH' }>['event'],
): void {
  if (!writer.record.publishedIds.has(event.id))
    writer.write({ type: 'EVENT_PUBLISHED', data: event });
}

export function dismiss(
  writer: PlanWriter,
  { finding, reason }: Extract<PlanCommand, { type: 'DISMISS' }>,
): void {
  if (writer.record.findings.all.get(finding)?.false_positive === false)
    writer.write({ type: 'FINDING_DISMISSED', data: { finding, reason } });
}
