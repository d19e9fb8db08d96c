import { Residence } from '../../actors/residence.js';
import { LOCAL_USER, type Caller, type Right } from '../../domain/access/caller.js';
import type { Wait } from '../../domain/deadline.js';
import { show as showAction } from '../actions.js';
import type { Context } from '../context.js';
import { Chronicles } from '../viewing/chronicles.js';
import { Counter, type Shared } from './counter.js';
import { offer, type Offer } from './offer.js';
import { Upkeep } from './upkeep.js';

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
