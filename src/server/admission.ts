import type { HttpBindings } from '@hono/node-server';
import type { Context, MiddlewareHandler } from 'hono';

import type { Right } from '../domain/access/caller.js';
import type { Counter, Gateway } from '../runtime.js';
import { MAX_OPEN_REQUESTS, MAX_OPEN_REQUESTS_PER_USER } from './limits.js';
import { Refusal } from './refusals.js';

export interface Served {
  Bindings: HttpBindings;
  Variables: { counter: Counter };
}

export function bearerOf({ req }: Context): string | undefined {
  return /^Bearer +(\S+)$/i.exec(req.header('Authorization') ?? '')?.[1];
}

/** Knows the caller of each request, and the requests that are open. */
export class Admission {
  readonly #open = new Set<AbortController>();
  readonly #openBy = new Map<string, number>();

  constructor(
    private readonly gateway: Gateway,
    private readonly ownRights: readonly Right[],
  ) {}

  readonly admit: MiddlewareHandler<Served> = async (c, next) => {
    const token = bearerOf(c);
    const caller = token === undefined ? null : await this.gateway.identify(token, this.ownRights);
    if (!caller) {
      throw new Refusal(
        'UNAUTHENTICATED',
        token === undefined ? 'The request has no bearer token.' : 'The token is not known here.',
        'Send it as "Authorization: Bearer TOKEN"; for `agents`, set CLEVERAGENTS_TOKEN. The keeper of the server makes one by: agents token create USER',
        'forbidden',
      );
    }
    const request = this.#enter(caller.user);
    const { outgoing } = c.env;
    if (outgoing.closed) request.leave();
    else outgoing.once('close', request.leave);
    c.set('counter', this.gateway.counterFor(caller, request.signal));
    return next();
  };

  /** Has every stream and every wait come to its end. */
  dismissAll(): void {
    for (const request of this.#open) request.abort();
  }

  #enter(user: string): { signal: AbortSignal; leave: () => void } {
    const count = (change: number): unknown =>
      this.#openBy.set(user, (this.#openBy.get(user) ?? 0) + change);
    const isOwnLimit = (this.#openBy.get(user) ?? 0) >= MAX_OPEN_REQUESTS_PER_USER;
    if (isOwnLimit || this.#open.size >= MAX_OPEN_REQUESTS) {
      const message = isOwnLimit
        ? `You have ${MAX_OPEN_REQUESTS_PER_USER} streams and requests open, which is the limit.`
        : `The server has ${MAX_OPEN_REQUESTS} streams and requests open, which is its limit.`;
      throw new Refusal('TOO_MANY_REQUESTS', message, 'Close some, and try again.', 'unavailable');
    }
    const request = new AbortController();
    this.#open.add(request);
    count(1);
    const leave = (): void => {
      this.#open.delete(request);
      count(-1);
      request.abort();
    };
    return { signal: request.signal, leave };
  }
}
