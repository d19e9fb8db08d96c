import { Residence } from '../../actors/residence.js';
import { LOCAL_USER, type Caller, type Right } from '../../domain/access/caller.js';
import type { CallInput, CallName } from '../../domain/access/calls.js';
import type { ViewName } from '../../domain/access/views.js';
import { deadlineOf, type Wait } from '../../domain/deadline.js';
import { forCallers, type PlanEvent } from '../../domain/events.js';
import type { Layer } from '../../domain/settings/schema.js';
import { show as showAction } from '../actions.js';
import type { Context } from '../context.js';
import { subscribe } from '../events.js';
import type { PlanView } from '../plans/reports.js';
import { Chronicles } from '../viewing/chronicles.js';
import { view } from '../viewing/views.js';
import { call, type CallResult } from './calls.js';
import { offer, type Offer } from './offer.js';
import { reports } from './paging.js';
import { Upkeep } from './upkeep.js';

/** What all of a gateway's counters have in common. */
interface Shared {
  /** Those of all callers that are under way. */
  calls: Set<Promise<unknown>>;
  chronicles: Chronicles;
}

/** All that one caller can do, until their request is over. With none, it is the home's own user. */
export class Counter<Who extends Caller | undefined = Caller> {
  constructor(
    private readonly context: Context & { caller: Who },
    private readonly signal: AbortSignal,
    private readonly shared: Shared,
  ) {}

  get caller(): Who {
    return this.context.caller;
  }

  /** For a request that may be repeated, and is to take effect once. */
  once(this: Counter, request: string): Counter {
    return new Counter(
      { ...this.context, caller: { ...this.caller, request } },
      this.signal,
      this.shared,
    );
  }

  call<Name extends CallName>(
    name: Name,
    input: CallInput<Name> | Layer,
  ): Promise<CallResult<Name>> {
    return this.#track(call(this.context, name, input, this.signal));
  }

  /** Its result is a `ViewResult`. */
  view(name: ViewName, input: Layer): Promise<unknown> {
    return this.#track(view(this.context, this.shared.chronicles, [name, input], this.signal));
  }

  /** The plan's report now and as it changes, until it is at rest or the wait is over. */
  async *reports(id: string, wait: Wait = {}): AsyncGenerator<PlanView> {
    const deadline = deadlineOf(wait, { signal: this.signal });
    try {
      yield* reports(this.context, id, deadline.signal);
    } finally {
      deadline.clear();
    }
  }

  /** The events that follow this report, until the plan has ended. */
  async *eventsAfter({ id, seq: since }: PlanView): AsyncGenerator<PlanEvent> {
    for await (const event of subscribe(this.context, id, { since, signal: this.signal }))
      yield forCallers(event);
  }

  #track<T>(result: Promise<T>): Promise<T> {
    this.shared.calls.add(result);
    return result.finally(() => this.shared.calls.delete(result));
  }
}

/**
 * The way in for callers. With shared slots it is a server's, and hosts their plans itself. Without
 * any, each plan goes to a background process.
 */
export class Gateway {
  readonly #context: Context;
  readonly #upkeep: Upkeep;
  readonly #shared: Shared;

  constructor(
    context: Context,
    say: (message: string) => void,
    private readonly closeStores: () => Promise<void>,
  ) {
    const { slots, journal } = context.services;
    this.#shared = { calls: new Set(), chronicles: new Chronicles(journal) };
    const onRest = (id: string): void => this.#upkeep.rested(id);
    this.#context = { ...context, residence: slots && new Residence(slots, { onRest, say }) };
    this.#upkeep = new Upkeep(this.#context, say);
  }

  get isDraining(): boolean {
    return this.#context.residence?.isDraining ?? false;
  }

  counterFor<Who extends Caller | undefined>(caller: Who, signal: AbortSignal): Counter<Who> {
    return new Counter({ ...this.#context, caller }, signal, this.#shared);
  }

  /** Checks what a server will need, and makes its own token. Resolves to where that is. */
  async prepare(action: string | undefined): Promise<string> {
    const { tokens, services } = this.#context;
    if (action !== undefined) await showAction(this.#context, action);
    await services.journal.summaries('session', 'none');
    // On a cluster the slots are the nodes', and are only counted here, for a drain.
    if (services.slots && (await services.cluster())) services.slots.slots = Infinity;
    await tokens.own();
    return tokens.source;
  }

  /** `ownRights` are those of the server's own token. */
  async identify(token: string, ownRights: readonly Right[]): Promise<Caller | null> {
    const { tokens } = this.#context;
    const grant = await tokens.find(token);
    if (grant) return { user: grant.user, rights: grant.rights };
    return (await tokens.isOwn(token)) ? { user: LOCAL_USER, rights: ownRights } : null;
  }

  /** What anyone may know. */
  offer(): Promise<Offer> {
    return offer(this.#context);
  }

  /** Takes up the plans that are unfinished, and resolves to their ids. */
  takeUp(): Promise<string[]> {
    return this.#upkeep.start();
  }

  /** Brings all plans to rest. The leaves that run may finish until the wait is over. */
  async drain(wait: Wait): Promise<void> {
    this.#upkeep.stop();
    await this.#context.residence?.drain(wait);
  }

  /** A call whose caller has left may be half-way through starting a plan, so this waits for it. */
  async close(): Promise<void> {
    await Promise.allSettled(this.#shared.calls);
    await this.closeStores();
  }
}
