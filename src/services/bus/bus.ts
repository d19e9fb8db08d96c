import type { PlanCommand } from '../../domain/commands.js';
import type { Entry, PlanFact } from '../../domain/facts.js';

/** How processes reach each other. */
export interface Bus {
  /**
   * Offers a command to whoever listens for the plan now. It may be lost, so the sender repeats it
   * until the plan's record shows its effect, and every command is safe to repeat.
   */
  send(planId: string, command: PlanCommand): Promise<void>;
  /** The commands that are sent once the promise has resolved, until `signal` aborts. */
  commands(planId: string, signal: AbortSignal): Promise<AsyncIterable<PlanCommand>>;
  /**
   * The plan's facts after `afterSeq`, in pages, in order and with no gap: first the past, then
   * live. An empty page marks each point where the reader has caught up. It ends at the first such
   * point after `signal` aborts.
   */
  follow(planId: string, afterSeq: number, signal: AbortSignal): AsyncIterable<Entry<PlanFact>[]>;
}
