import { keyPrefixOf } from '../../actors/habits/triggers.js';
import { findRepository } from '../../actors/plan-repository.js';
import { LOCAL_USER } from '../../domain/access/caller.js';
import type { Channel, Trigger } from '../../domain/triggers/book.js';
import { dueFromMs, occasionOf } from '../../domain/triggers/patterns.js';
import type { TriggerView } from '../../domain/triggers/view.js';
import type { Context } from '../context.js';
import { findAll, findIn, isDue, readBooks, revise, viewOf, type Found } from './finding.js';

export interface SuggestOptions {
  /** It reaches for no cluster that this runtime has not yet used. */
  ifConnected?: boolean;
  /** How long it waits where triggers are kept on a cluster. Past that, none is used up unseen. */
  clusterWaitMs?: number;
  /** Once it is aborted, nobody waits for the answer, and no suggestion is used up. */
  signal?: AbortSignal;
}

/** A trigger that is due and has not been suggested to its user on this occasion. From now on it has. */
export async function suggest(
  context: Context,
  { ifConnected = false, clusterWaitMs, signal }: SuggestOptions = {},
): Promise<TriggerView | null> {
  if (ifConnected && context.wouldConnect()) return null;
  const late = new AbortController();
  const inTime = until(context, signal ? AbortSignal.any([signal, late.signal]) : late.signal);
  let view: TriggerView | null = null;
  let timer: NodeJS.Timeout | undefined;
  const look = async (): Promise<TriggerView | null> => {
    if (clusterWaitMs !== undefined && (await inTime.services.cluster()))
      timer = setTimeout(() => late.abort(), clusterWaitMs);
    for (const found of await candidates(inTime)) {
      if (!(await isDue(inTime, found))) continue;
      view = await viewOf(inTime, found);
      if (await tell(inTime, found, 'cli')) return view;
      view = null;
    }
    return null;
  };
  // One whose mark is on its way may have been stored, so it is shown.
  const givenUp = new Promise<TriggerView | null>((resolve) =>
    late.signal.addEventListener('abort', () => resolve(view)),
  );
  return Promise.race([givenUp, look()]).finally(() => clearTimeout(timer));
}

/** Work that nobody waits for ends at its next use of a service, and so reopens none that was closed. */
function until(context: Context, signal: AbortSignal): Context {
  const services = new Proxy(context.services, {
    get(all, name): unknown {
      signal.throwIfAborted();
      return Reflect.get(all, name);
    },
  });
  return { ...context, services };
}

/** Nearly every command asks, so git is started only once the store has one that may be due. */
async function candidates(context: Context): Promise<Found[]> {
  const { caller, services } = context;
  const mayBeDue = ({ trigger }: { trigger: Trigger }): boolean =>
    !wasTold(context, { trigger }, 'cli') &&
    (trigger.pattern.kind === 'commits' || services.now() >= (dueFromMs(trigger) ?? Infinity));
  if (caller) return (await findAll(context, keyPrefixOf(caller.user))).filter(mayBeDue);
  const books = [...(await readBooks(context, keyPrefixOf(LOCAL_USER))).values()];
  if (!books.some(({ triggers }) => triggers.some((trigger) => mayBeDue({ trigger })))) return [];
  const repository = await findRepository(services, context.cwd);
  return repository ? (await findIn(context, LOCAL_USER, repository)).filter(mayBeDue) : [];
}

export function wasTold(
  { services }: Context,
  { trigger }: Pick<Found, 'trigger'>,
  channel: Channel,
): boolean {
  return trigger.told[channel] === occasionOf(trigger, services.now());
}

/** Resolves to whether this process is the one to say it. */
export async function tell(context: Context, found: Found, channel: Channel): Promise<boolean> {
  const told = await revise(context, found, (trigger) => {
    const occasion = occasionOf(trigger, context.services.now());
    const isMoot = !channel.startsWith('refusal') && trigger.turn !== found.trigger.turn;
    if (isMoot || trigger.told[channel] === occasion) return null;
    return { ...trigger, told: { ...trigger.told, [channel]: occasion } };
  });
  return told !== null;
}
