import type { AnyActorRef, InspectionEvent, Subscription } from 'xstate';

import { lifecycleEventSchema, type LifecycleEvent } from '../../domain/cluster/jobs.js';
import { groupBy, must } from '../../domain/collections.js';
import type { PlanRecord } from '../../domain/records/plan.js';
import type { Downward, Upward } from '../../machines/supervision.js';
import type { Exchange } from '../../services/cluster/cluster.js';

type Passed = Downward | Upward | { type: 'RUN' | 'SUSPEND' | 'CANCEL' };

const TYPES = new Set<string>(lifecycleEventSchema.shape.type.options);

/**
 * Publishes each event between a session, its plan and the plan's subplans. They all live on the
 * host, so they hear each other at once, and do not wait for the way through a server.
 */
export function publishLifecycle(
  exchange: Exchange,
  plan: AnyActorRef,
  record: PlanRecord,
): Subscription {
  const isOwn = (actor: AnyActorRef | undefined): boolean =>
    actor !== undefined && (actor === plan || isOwn(actor._parent));
  const isInTree = (actor: AnyActorRef): boolean =>
    actor === plan || record.tree.subplans.has(actor.id);
  return plan.system.inspect((seen: InspectionEvent) => {
    if (seen.type !== '@xstate.event' || !TYPES.has(seen.event.type)) return;
    const [to, event] = [seen.actorRef as AnyActorRef, seen.event as Passed];
    if (!isOwn(to) || !isInTree(to)) return;
    const { sessionId: session, id } = record;
    for (const [from, own] of bySender(event, to === plan ? session : must(to._parent).id)) {
      const message = { type: own.type, from, to: to.id, leaves: leavesOf(own, to.id) };
      exchange.publishLifecycle({ session, plan: id }, message);
    }
  });
}

/** A path upward starts at its sender, and children that rest together share one event. */
function bySender(event: Passed, parent: string): [string, Passed][] {
  if (event.type === 'SUBMITTED') return [[must(event.path[0]), event]];
  if (event.type !== 'RESTED') return [[parent, event]];
  const groups = groupBy(event.rests, ({ path }) => must(path[0]));
  return [...groups].map(([sender, rests]) => [sender, { ...event, rests }]);
}

function leavesOf(event: Passed, receiver: string): LifecycleEvent['leaves'] {
  const end = (path: readonly string[]): string => path.at(-1) ?? receiver;
  switch (event.type) {
    case 'ADMIT':
      return event.paths.map((path) => ({ id: end(path) }));
    case 'SUBMITTED':
      return [{ id: end(event.path) }];
    case 'VERDICT':
      return [{ id: end(event.path), status: event.verdict.kind }];
    case 'RESTED':
      return event.rests.map(({ path, record }) => ({ id: end(path), status: record.status }));
    default:
      return [];
  }
}
