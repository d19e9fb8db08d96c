import type { PromiseActorLogic, PromiseSnapshot } from 'xstate';

type Ending = { status: 'done'; output: unknown } | { status: 'error'; error: unknown };

/**
 * `fromPromise` for work that is stopped by other means. That makes an AbortSignal for every run,
 * which costs as much as the rest of the actor.
 */
export function fromPlainPromise<Output, Input>(
  work: (input: Input) => Promise<Output>,
): PromiseActorLogic<Output, Input> {
  type Snapshot = PromiseSnapshot<Output, Input>;
  return {
    config: work,
    getInitialSnapshot: (_, input) => ({
      status: 'active',
      output: undefined,
      error: undefined,
      input,
    }),
    start({ input }, { self }) {
      const end = (ending: Ending): void => {
        if (self.getSnapshot().status === 'active') self.send({ type: 'ENDED', ending });
      };
      work(input as Input).then(
        (output) => end({ status: 'done', output }),
        (error: unknown) => end({ status: 'error', error }),
      );
    },
    transition(snapshot, { type, ending }) {
      if (snapshot.status !== 'active') return snapshot;
      return {
        ...snapshot,
        ...(type === 'ENDED' ? (ending as Ending) : { status: 'stopped' }),
      } as Snapshot;
    },
    getPersistedSnapshot: (snapshot) => snapshot,
  };
}
