import { placeOf } from '../../actors/habits/triggers.js';
import type { Watch } from '../../actors/host.js';
import { requireRights } from '../../domain/access/caller.js';
import { messageOf, Problem } from '../../domain/problem.js';
import type { Channel } from '../../domain/triggers/book.js';
import { confirmed, dismissed, fired, isDeleted } from '../../domain/triggers/rules.js';
import type { TriggerView } from '../../domain/triggers/view.js';
import type { Context } from '../context.js';
import { madeBefore } from '../plans/creation.js';
import { checkHostable } from '../plans/launching.js';
import type { PlanView } from '../plans/reports.js';
import { execute } from '../plans/running.js';
import {
  claim,
  findAll,
  findOwn,
  findTrigger,
  isDue,
  momentOf,
  unfinishedPlanOf,
  viewOf,
  type Found,
  type Whose,
} from './finding.js';
import { draftOf, storeFor, unaskedDraftOf } from './firing.js';
import { tell, wasTold } from './suggesting.js';

export { suggest } from './suggesting.js';

export interface ConfirmOptions extends Watch {
  /** False only raises its confidence, and lets this occasion pass. */
  run?: boolean;
  detach?: boolean;
}

/** What a poll did about one trigger that was due. */
export type TriggerNews =
  | { kind: 'suggested'; trigger: TriggerView }
  | { kind: 'fired'; trigger: TriggerView; plan: PlanView }
  | { kind: 'failed'; trigger_id: string; message: string };

/** The user's triggers in this project. With `all`, or outside a repository, those of every project. */
export async function list(context: Context, whose: Whose = {}): Promise<TriggerView[]> {
  const views: TriggerView[] = [];
  for (const found of await findOwn(context, whose)) views.push(await viewOf(context, found));
  return views;
}

/** Adds 0.1 to a trigger's confidence, and runs its request. */
export async function confirm(
  context: Context,
  id: string,
  { run = true, ...options }: ConfirmOptions = {},
): Promise<TriggerView & { plan: PlanView | null }> {
  const found = await findTrigger(context, id);
  requireRights(context.caller, ['approve'], 'confirm a trigger');
  const made = await madeBefore(context);
  if (made) return { ...(await viewOf(context, found)), plan: made };
  if (run) await requireIdle(context, found);
  // Confidence leads to runs that nobody asks for, so a caller vouches only for what they could run.
  const checked = run || context.caller ? await draftOf(context, found) : null;
  const draft = run ? checked : null;
  if (draft) await checkHostable(context, draft.start.config.settings, options);
  const moment = await momentOf(context, found);
  const next = answered(found, await claim(context, found, (one) => confirmed(one, moment, run)));
  const view = { ...(await viewOf(context, next)), plan: null };
  if (!draft) return view;
  return { ...view, plan: await execute(context, await storeFor(context, next, draft), options) };
}

/** Takes 0.15 from a trigger's confidence, and lets this occasion pass. Below 0.3 it is deleted. */
export async function dismiss(
  context: Context,
  id: string,
  { user }: Pick<Whose, 'user'> = {},
): Promise<TriggerView & { deleted: boolean }> {
  const found = await findTrigger(context, id, user);
  const moment = await momentOf(context, found);
  const next = answered(found, await claim(context, found, (one) => dismissed(one, moment)));
  return { ...(await viewOf(context, next)), deleted: isDeleted(next.trigger) };
}

/** What a server does twice a minute: it runs or suggests each trigger that is due, of every user. */
export async function poll(context: Context, { signal }: Watch = {}): Promise<TriggerNews[]> {
  const news: TriggerNews[] = [];
  const refusal: Channel = `refusal ${await placeOf(context.services)}`;
  for (const found of await findAll(context, '')) {
    if (signal?.aborted) break;
    if (wasTold(context, found, refusal)) continue;
    try {
      news.push(...(await tend(context, found, signal)));
    } catch (error) {
      // It stays due. A server that is full tries again, and any other fault waits for a person.
      const isPassing = error instanceof Problem && error.code === 'unavailable';
      if (!isPassing && (await tell(context, found, refusal)))
        news.push({ kind: 'failed', trigger_id: found.trigger.id, message: messageOf(error) });
    }
  }
  return news;
}

async function tend(context: Context, found: Found, signal?: AbortSignal): Promise<TriggerNews[]> {
  if (!(await isDue(context, found))) return [];
  const trigger = await viewOf(context, found);
  if (trigger.lacks.length > 0)
    return (await tell(context, found, 'server')) ? [{ kind: 'suggested', trigger }] : [];
  const { residence } = context;
  const fire = async (): Promise<TriggerNews[]> => {
    const [draft, moment] = [await unaskedDraftOf(context, found), await momentOf(context, found)];
    const next = await claim(context, found, (one) => fired(one, moment));
    if (!next) return [];
    const [trigger, id] = [await viewOf(context, next), await storeFor(context, next, draft)];
    const plan = await execute(context, id, { signal, detach: residence !== undefined });
    return [{ kind: 'fired', trigger, plan }];
  };
  return residence ? residence.admit(fire, true) : fire();
}

async function requireIdle(context: Context, { trigger }: Found): Promise<void> {
  const id = await unfinishedPlanOf(context, trigger);
  if (id === null) return;
  const message = `The last plan of trigger ${trigger.id} has not ended.`;
  throw new Problem('wrong_state', message, `See where it stands: agents plan show ${id}`);
}

function answered({ trigger }: Found, next: Found | null): Found {
  if (next) return next;
  const message = `Trigger ${trigger.id} has just been run or answered elsewhere.`;
  throw new Problem('wrong_state', message, 'See where it stands: agents trigger list');
}
