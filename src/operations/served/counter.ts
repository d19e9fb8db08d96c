import type { Caller } from '../../domain/access/caller.js';
import type { CallInput, CallName } from '../../domain/access/calls.js';
import type { ViewName } from '../../domain/access/views.js';
import { deadlineOf, type Wait } from '../../domain/deadline.js';
import { forCallers, type PlanEvent } from '../../domain/events.js';
import type { Layer } from '../../domain/settings/schema.js';
import type { Context } from '../context.js';
import { subscribe } from '../events.js';
import type { PlanView } from '../plans/reports.js';
import type { Chronicles } from '../viewing/chronicles.js';
import { view } from '../viewing/views.js';
import { call, type CallResult } from './calls.js';
import { reports } from './paging.js';

/** What all of a gateway's counters have in common. */
export interface Shared {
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
