import { fromCallback } from 'xstate';

import type { AttemptInput } from '../../domain/attempt.js';
import { must } from '../../domain/collections.js';
import { messageOf } from '../../domain/problem.js';
import { plainFailure } from '../../domain/work.js';
import type { AttemptEnded, attemptMachine } from '../../machines/attempt.js';
import type { Workshop } from '../workshop.js';

/** Stands in, beside its leaf, for an attempt that runs on a node. It hears and says the same events. */
export function remoteAttemptLogic(shop: Workshop): typeof attemptMachine {
  const standIn = fromCallback<{ type: 'STOP' }, AttemptInput>(({ input, receive, sendBack }) => {
    const stop = new AbortController();
    const tell = (end: Pick<AttemptEnded, 'result' | 'facts'>): void =>
      sendBack({ type: 'ATTEMPT_ENDED', epoch: input.epoch, ...end });
    receive(() => stop.abort());
    shop
      .trackWith(stop, async (signal) => must(await shop.dispatcher()).attempt(input, signal))
      .then(tell, (error: unknown) => {
        const failure = plainFailure('system', messageOf(error));
        const failed = { kind: 'failed' as const, failure, change: null };
        tell({ result: stop.signal.aborted ? { kind: 'stopped' } : failed, facts: [] });
      });
  });
  // The leaf's chart names the attempt's own machine, so that the two are drawn together.
  return standIn as never;
}
