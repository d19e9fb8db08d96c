import {
  enqueueActions,
  fromCallback,
  fromPromise,
  type ActionFunction,
  type CallbackActorLogic,
  type EventObject,
  type MachineContext,
  type ParameterizedObject,
  type PromiseActorLogic,
} from 'xstate';

/** An action that a machine names and `actors/` provides. */
export function action<Params = undefined>(): (args: unknown, params: Params) => void {
  return notProvided;
}

/** Asynchronous work that a machine names and `actors/` provides. */
export function effect<Output, Input = undefined>(): PromiseActorLogic<Output, Input> {
  return fromPromise<Output, Input>(notProvided);
}

/** A source of events that a machine names and `actors/` provides. */
export function source(): CallbackActorLogic<EventObject> {
  return fromCallback(notProvided);
}

/** As the `params` of an action on `onError`. */
export const errorOf = ({ event }: { event: { error: unknown } }): unknown => event.error;

function notProvided(): never {
  throw new Error('A machine was started without its effects. Provide them with `.provide()`.');
}

/**
 * `enqueueActions` for a machine whose actions take parameters. XState types an enqueued action by
 * the very list that `setup()` is still inferring, and TypeScript gives up on that circle.
 */
export function steps<
  Context extends MachineContext,
  Event extends EventObject,
  Params extends ParameterizedObject['params'],
>(
  collect: Parameters<typeof enqueueActions<Context, Event, Params>>[0],
): ActionFunction<Context, Event, Event, Params, never, never, never, never, never> {
  return enqueueActions(collect) as never;
}
