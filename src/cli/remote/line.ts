import { randomUUID } from 'node:crypto';

import { SendMessageRequest, type Message, type Task } from '@a2a-js/sdk';
import { ClientFactory, JsonRpcTransportFactory, type Client } from '@a2a-js/sdk/client';
import { z } from 'zod';

import type { CallInput, CallName } from '../../domain/access/calls.js';
import { must } from '../../domain/collections.js';
import { messageOf, Problem, problemOf } from '../../domain/problem.js';
import { reasonSchema } from '../../domain/reason-schema.js';
import { retryAfterMsIn } from '../../domain/retry-after.js';
import type { CallResult } from '../../runtime.js';

const refusalSchema = z.object({ data: z.tuple([z.object({ metadata: reasonSchema })]) });

/** Puts calls to a server, as A2A messages. */
export class Line {
  #client: Client | undefined;
  /** The pause that the server asked for in its last answer. */
  retryAfterMs = 0;

  constructor(
    private readonly url: URL,
    private readonly token: string,
  ) {}

  async ask<Name extends CallName>(
    operation: Name,
    input: CallInput<Name>,
    signal?: AbortSignal,
  ): Promise<CallResult<Name>> {
    const request = SendMessageRequest.fromJSON({
      message: {
        messageId: randomUUID(),
        role: 'ROLE_USER',
        parts: [{ data: { operation, ...input } }],
      },
      configuration: { returnImmediately: true, acceptedOutputModes: ['application/json'] },
    });
    try {
      this.#client ??= await this.#connect();
      return resultOf(await this.#client.sendMessage(request, { signal })) as CallResult<Name>;
    } catch (error) {
      throw this.#problemOf(error);
    }
  }

  /** The token goes to the address that the user gave, whatever the card says. */
  #connect(): Promise<Client> {
    const fetchImpl: typeof fetch = async (target, init) => {
      const headers = new Headers(init?.headers);
      headers.set('Authorization', `Bearer ${this.token}`);
      this.retryAfterMs = 0;
      const answer = await fetch(new URL(new URL(target).pathname, this.url), { ...init, headers });
      this.retryAfterMs = retryAfterMsIn(Object.fromEntries(answer.headers));
      return answer;
    };
    const transports = [new JsonRpcTransportFactory({ fetchImpl })];
    return new ClientFactory({ transports }).createFromUrl(this.url.origin);
  }

  #problemOf(error: unknown): Problem {
    const [refusal] = refusalSchema.safeParse(error).data?.data ?? [];
    if (refusal) return problemOf(refusal.metadata);
    const cause = messageOf(error instanceof Error ? (error.cause ?? error) : error);
    const message = `The server at ${this.url.origin} gave no answer: ${cause}.`;
    return new Problem(
      'unavailable',
      message,
      'Check the address, and that `agents serve` runs there.',
    );
  }
}

function resultOf(answer: Message | Task): unknown {
  const isTask = !('messageId' in answer);
  const { parts } = isTask ? must(answer.artifacts.find(({ name }) => name === 'report')) : answer;
  const content = must(parts[0]?.content);
  if (content.$case !== 'data') return Buffer.from(content.value as string);
  return isTask ? content.value : (content.value as { result: unknown }).result;
}
