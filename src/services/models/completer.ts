import type { Prompt } from '../../domain/agent/conversation.js';
import { Call, type Backoff } from './backoff.js';
import type { Server } from './endpoint.js';
import { exchange, type Exchange } from './exchange.js';
import {
  failureOfConnection,
  gaveUp,
  lost,
  networkCause,
  theServer,
  type Failure,
  type Setback,
} from './failures.js';
import type { CallOptions, Completion, Model } from './model.js';
import { connector, type Connect, type Quirks, type SdkRequest } from './providers.js';
import { failureOfRejection, type Rejection } from './rejections.js';
import { replyOf, usageOf } from './reply.js';
import { sdkRequest } from './request.js';

const DEFAULT_RETRY_SECONDS = 600;

type Outcome = Failure | Omit<Extract<Completion, { kind: 'reply' }>, 'durationMs'>;

function quirkIn({ status, body }: Rejection): keyof Quirks | undefined {
  if (![400, 422, 500].includes(status)) return undefined;
  if (/use 'max_completion_tokens'/i.test(body)) return 'wantsCompletionTokens';
  const noStream =
    /stream_options|verified to stream|tools with stream|streaming is not supported/i;
  return noStream.test(body) ? 'cannotStream' : undefined;
}

class Completer {
  readonly #quirks: Quirks = {};

  constructor(
    private readonly server: Server,
    private readonly connect: Connect,
    private readonly backoff: Backoff,
  ) {}

  async complete(prompt: Prompt, options: CallOptions): Promise<Completion> {
    const { server, backoff } = this;
    const said = ({ finding }: Setback): string => `${theServer(server)} ${finding}.`;
    const call = new Call(
      (server.table.retry_seconds ?? DEFAULT_RETRY_SECONDS) * 1000,
      // A signal of its own, since Node warns when many listen to one.
      AbortSignal.any([options.signal]),
      (setback) => options.onBusy?.(`${said(setback)} Waiting to try again.`),
    );
    let durationMs = 0;
    backoff.enter(call);
    try {
      for (;;) {
        const lasting = await backoff.turn(call);
        if (lasting) return { kind: 'blocked', reason: gaveUp(server, lasting), durationMs };
        const start = performance.now();
        options.signal.throwIfAborted();
        options.onFlight?.(true);
        const outcome = await this.#try(call, prompt, options);
        options.onFlight?.(false);
        durationMs = Math.round(performance.now() - start);
        if (!('finding' in outcome)) {
          if (outcome.kind === 'reply') backoff.passed(call);
          return { ...outcome, durationMs };
        }
        const fate = await backoff.setBack(call, outcome);
        if (fate === 'refused') return { kind: fate, message: said(outcome), durationMs };
        if (fate === 'blocked') return { kind: fate, reason: gaveUp(server, outcome), durationMs };
      }
    } finally {
      backoff.leave(call);
    }
  }

  async #try(call: Call, prompt: Prompt, options: CallOptions): Promise<Outcome> {
    const { server } = this;
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), options.timeoutMs);
    const ended = await this.#send(call, {
      ...sdkRequest(server, prompt, options.maxOutputTokens),
      abortSignal: AbortSignal.any([call.signal, timeout.signal]),
    }).finally(() => clearTimeout(timer));

    if (ended.kind === 'result') {
      const { result } = ended;
      return { kind: 'reply', reply: replyOf(server, prompt, result), usage: usageOf(result) };
    }
    options.signal.throwIfAborted();
    if (timeout.signal.aborted)
      return lost(server, `timed out after ${options.timeoutMs / 1000} s`);
    if (ended.kind === 'rejected') return failureOfRejection(server, ended.rejection);
    return ended.kind === 'broken'
      ? lost(server, networkCause(ended.error).message)
      : failureOfConnection(server, ended.error);
  }

  /** Sends again at once if the server only wants it put another way, once for each quirk. */
  async #send(call: Call, request: SdkRequest): Promise<Exchange> {
    const quirks = { ...this.#quirks };
    const ended = await exchange(this.connect, quirks, request, () => this.backoff.passed(call));
    const quirk = ended.kind === 'rejected' && quirkIn(ended.rejection);
    if (!quirk || quirks[quirk]) return ended;
    this.#quirks[quirk] = true;
    return this.#send(call, request);
  }
}

export async function completer(server: Server, backoff: Backoff): Promise<Model['complete']> {
  const instance = new Completer(server, await connector(server), backoff);
  return (prompt, options) => instance.complete(prompt, options);
}
