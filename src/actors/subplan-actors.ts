import {
  fromPromise,
  sendParent,
  type ActionFunction,
  type AnyActorLogic,
  type AnyActorRef,
  type ContextFrom,
  type EventObject,
  type MachineContext,
  type Snapshot,
} from 'xstate';

import { must, pushTo } from '../domain/collections.js';
import { onTopOf } from '../domain/correction/leaves.js';
import { companionsOf, groundworkOf } from '../domain/merging/entries.js';
import { isDone } from '../domain/records/leaf.js';
import { openIn } from '../domain/records/lifecycle.js';
import type { PlanRecord } from '../domain/records/plan.js';
import type { Leaf } from '../domain/work.js';
import type { attemptMachine } from '../machines/attempt.js';
import { steps } from '../machines/effects.js';
import { groupMachine, type GroupInput } from '../machines/group.js';
import { leafMachine, type LeafInput } from '../machines/leaf.js';
import type { Downward, Rest, SupervisionStep, Upward } from '../machines/supervision.js';
import { clearLeaf } from './effects/clearance.js';
import type { Workshop } from './workshop.js';

type Supervision<Context extends MachineContext, Event extends EventObject> = {
  [Step in SupervisionStep as Step['type']]: ActionFunction<
    Context,
    Event,
    Event,
    Step['params'],
    never,
    never,
    never,
    never,
    never
  >;
};

/** The logic and the input that start a subplan from its record. */
type Starter = (id: string) => { logic: AnyActorLogic; input: GroupInput | LeafInput };

export function subplanStarter(shop: Workshop, attempt: typeof attemptMachine): Starter {
  const { record, writer } = shop;
  const tellRested = restTeller();
  const start: Starter = (id) =>
    must(record.tree.subplans.get(id)).kind === 'group'
      ? { logic: group, input: groupInput(record, id) }
      : { logic: leaf, input: leafInput(record, id) };
  const group = unannounced(
    groupMachine.provide({
      actions: {
        ...supervision<ContextFrom<typeof groupMachine>, Downward | Upward>(start),
        tellParent: sendParent((_, event) => event),
      },
    }),
  );
  const leaf = unannounced(
    leafMachine.provide({
      actors: {
        attempt,
        clear: fromPromise(({ input, signal }) => clearLeaf(shop, signal, input)),
      },
      actions: {
        releaseBudget(_, leafId) {
          shop.freeSlot(leafId);
          void shop.gatekeeper().then((keeper) => keeper.release(leafId));
        },
        journal: (_, fact) => writer.write(fact),
        // Any other rest may stop the plan, which its siblings have to hear before their next step.
        tellParent: steps(({ enqueue, self }, event) =>
          event.type === 'RESTED' && event.rests.every(({ record }) => isDone(record.status))
            ? enqueue(() => tellRested(must(self._parent), event.rests))
            : enqueue.sendParent(event),
        ),
      },
    }),
  );
  return start;
}

/**
 * A parent goes by RESTED, and then stops its child. XState would also announce the child's end: to
 * a parent that may be gone by then, and in an event whose type holds the child's id, while each
 * state keeps a note of every type that it has seen. It does so only for a snapshot that is `done`.
 */
function unannounced(logic: AnyActorLogic): AnyActorLogic {
  return {
    ...logic,
    transition(snapshot: unknown, event: EventObject, scope): unknown {
      const next = logic.transition(snapshot, event, scope) as Snapshot<unknown>;
      return next.status === 'done' ? { ...next, status: 'active' } : next;
    },
  };
}

/** The children of one parent that finish in the same tick tell it so in one event. */
function restTeller(): (parent: AnyActorRef, rests: Rest[]) => void {
  const untold = new Map<AnyActorRef, Rest[]>();
  const tellAll = (): void => {
    for (const [parent, rests] of untold) {
      untold.delete(parent);
      const { status } = parent.getSnapshot() as Snapshot<unknown>;
      if (status === 'active') parent.send({ type: 'RESTED', rests });
    }
  };
  return (parent, rests) => {
    if (untold.size === 0) process.nextTick(tellAll);
    for (const rest of rests) pushTo(untold, parent, rest);
  };
}

/** The actions with which a plan or a group keeps its children. */
export function supervision<Context extends MachineContext, Event extends EventObject>(
  start: Starter,
): Supervision<Context, Event> {
  return {
    spawnChild: steps(({ enqueue }, { id }) => {
      const { logic, input } = start(id);
      enqueue.spawnChild(logic, { id, input });
    }),
    stopChild: steps(({ enqueue }, { id }) => enqueue.stopChild(id)),
    tellChild: steps(({ enqueue }, { id, event }) => enqueue.sendTo(id, event)),
  };
}

function groupInput({ tree }: PlanRecord, id: string): GroupInput {
  const tally = tree.tallyOf(id);
  return { id, openLeaves: openIn(tally), failedLeaves: tally.failed };
}

function leafInput(plan: PlanRecord, id: string): LeafInput {
  const record = plan.tree.record(id);
  return {
    leaf: asItStands(plan, plan.tree.leaf(id)),
    record,
    base: must(plan.head),
    groundwork: groundworkOf(plan, id),
    awaitsGroup: record.status !== 'submitted' && companionsOf(plan, id).length > 1,
    settings: plan.status.config.settings,
  };
}

/** A fix may be asked for before the work that it fixes has renamed its files. */
function asItStands({ tree }: PlanRecord, leaf: Leaf): Leaf {
  const isFix = leaf.amends !== undefined && leaf.start?.kind !== 'undo';
  return isFix ? onTopOf(leaf, tree.record(must(leaf.amends)).change) : leaf;
}
