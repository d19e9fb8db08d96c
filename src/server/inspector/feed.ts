import { createInspector, type StatelyInspectionEvent } from '@statelyai/inspect';
import {
  isMachineSnapshot,
  type AnyActor,
  type AnyEventObject,
  type AnyMachineSnapshot,
  type InspectionEvent,
} from 'xstate';

import { withoutLogins } from '../../domain/credentials.js';
import { redactor } from '../../domain/secrets.js';
import { abridged } from './abridging.js';

/** The library's own limit would cut the plan's chart short. */
const DEFINITION_DEPTH = 64;
const LEAST_SWEEP = 256;

type Shown = Record<'status' | 'value' | 'context' | 'output' | 'error', unknown>;
type Send = (event: StatelyInspectionEvent) => void;

/**
 * Turns XState's account of the actors into Stately's. It keeps no history: a reader first gets the
 * actors that are alive, as they stand, and with no reader nothing is copied.
 */
export class Feed {
  /** Statecharts alone. An effect shows as the state that invokes it, and as its `done` event. */
  readonly #alive = new Set<AnyActor>();
  readonly #readers = new Set<Send>();
  readonly #secrets = new Map<string, string>();
  #redact = withoutLogins;
  #sweepAt = LEAST_SWEEP;
  #sent = 0;

  readonly withhold = (secrets: readonly [name: string, value: string][]): void => {
    for (const [name, value] of secrets) this.#secrets.set(value, name);
    // A secret may also stand in a text that is JSON, such as the arguments of a call.
    const spellings = [...this.#secrets].flatMap(([value, name]) =>
      [value, JSON.stringify(value).slice(1, -1)].map((one): [string, string] => [name, one]),
    );
    const redact = redactor(spellings);
    this.#redact = (text) => withoutLogins(redact(text));
  };

  readonly hear = (heard: InspectionEvent): void => {
    // XState tells of a new actor before that has a state, so its first event announces it.
    if (heard.type !== '@xstate.event' && heard.type !== '@xstate.snapshot') return;
    const actor = heard.actorRef as AnyActor;
    if (!isMachineSnapshot(actor.getSnapshot())) return;
    if (!this.#alive.has(actor)) {
      if ((actor.getSnapshot() as AnyMachineSnapshot).status !== 'active') return;
      this.#add(actor);
    }
    if (this.#readers.size === 0) return;
    const [inspector, event] = [this.#inspectorOf(actor, this.#readers), this.#event(heard.event)];
    if (heard.type === '@xstate.snapshot') {
      inspector.snapshot(actor, this.#snapshot(heard.snapshot as AnyMachineSnapshot), { event });
    } else {
      const source = heard.sourceRef as AnyActor;
      inspector.event(actor, event, { source: this.#alive.has(source) ? source : undefined });
    }
  };

  /** Returns the way to stop reading. */
  read(send: Send): () => void {
    this.#sweep();
    for (const actor of this.#alive) {
      const event = { type: 'xstate.init' };
      const snapshot = this.#snapshot(actor.getSnapshot() as AnyMachineSnapshot);
      const inspector = this.#inspectorOf(actor, [send]);
      inspector.actor(actor, snapshot);
      inspector.snapshot(actor, snapshot, { event });
    }
    this.#readers.add(send);
    return () => void this.#readers.delete(send);
  }

  #add(actor: AnyActor): void {
    if (this.#alive.size >= this.#sweepAt) this.#sweep();
    const parent = actor._parent as AnyActor | undefined;
    if (parent && isMachineSnapshot(parent.getSnapshot()) && !this.#alive.has(parent))
      this.#add(parent);
    this.#alive.add(actor);
    if (this.#readers.size === 0) return;
    const snapshot = this.#snapshot(actor.getSnapshot() as AnyMachineSnapshot);
    this.#inspectorOf(actor, this.#readers).actor(actor, snapshot);
  }

  /** An actor that fails has no last snapshot, so the ended ones are looked for. */
  #sweep(): void {
    for (const actor of this.#alive)
      if ((actor.getSnapshot() as AnyMachineSnapshot).status !== 'active')
        this.#alive.delete(actor);
    this.#sweepAt = Math.max(LEAST_SWEEP, 2 * this.#alive.size);
  }

  /** Its `inspect` observer would copy whole contexts, and only after they have changed again. */
  #inspectorOf(actor: AnyActor, readers: Iterable<Send>): ReturnType<typeof createInspector> {
    const send: Send = (event) => {
      for (const reader of readers) reader(event);
    };
    return createInspector(
      { send },
      {
        serializationDepthLimit: DEFINITION_DEPTH,
        serialize: (event) => ({
          ...event,
          ...(event.type === '@xstate.actor' && { name: nameOf(actor, event.name) }),
          id: String(++this.#sent),
          rootId: rootOf(actor).sessionId,
        }),
      },
    );
  }

  #event(event: AnyEventObject): AnyEventObject {
    return { ...(abridged(event, this.#redact) as object), type: event.type };
  }

  #snapshot({ status, value, context, output, error }: Shown): object {
    const [shown, ending] = [context, { output, error }].map((part) =>
      abridged(part, this.#redact),
    );
    return { status, value, context: shown, ...(ending as object) };
  }
}

function rootOf(actor: AnyActor): AnyActor {
  return actor._parent ? rootOf(actor._parent as AnyActor) : actor;
}

/** "leaf 3f2a", with the id that `plan tree` shows. XState makes up the ids that have a colon or a dot. */
function nameOf({ id }: AnyActor, machine: string): string {
  return id === machine || /[:.]/.test(id) ? machine : `${machine} ${id}`;
}
