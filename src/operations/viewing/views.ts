import { stripVTControlCharacters } from 'node:util';

import { VIEWS, type ViewInput, type ViewName } from '../../domain/access/views.js';
import type { Chronicle } from '../../domain/chronicle/chronicle.js';
import { outputOf, partOf } from '../../domain/chronicle/parts.js';
import { reelAfter, type Reel } from '../../domain/chronicle/reel.js';
import { first } from '../../domain/collections.js';
import type { Decision } from '../../domain/decisions/decision.js';
import { Problem } from '../../domain/problem.js';
import { checkLayer } from '../../domain/settings/layers.js';
import type { Layer } from '../../domain/settings/schema.js';
import { causeReportOf } from '../../domain/views/causes.js';
import { clipMiddle } from '../../domain/wording.js';
import type { Context } from '../context.js';
import { findDecision, findPlan } from '../lookup.js';
import { patchOf } from '../plans/diffing.js';
import type { PlanView } from '../plans/reports.js';
import { nextEvents, standing } from '../served/paging.js';
import type { Chronicles } from './chronicles.js';

/** A host that dies writes no fact, so a page that waits for news hears of the plan this often. */
const WAIT_SECONDS = 2;
/** A long journal is read in parts, so that the page can show how far that is. */
const READING_MS = 250;
const MAX_REEL_MARKS = 20_000;
const MAX_OUTPUT_CHARS = 200_000;
const MAX_PATCH_BYTES = 2 ** 20;
const MAX_LISTED_LEAVES = 200;

interface Viewing {
  context: Context;
  chronicles: Chronicles;
  /** Refuses a plan that is not the caller's. */
  read: (plan: string) => Promise<Chronicle>;
  signal: AbortSignal;
}

type View<Name extends ViewName> = (viewing: Viewing, input: ViewInput<Name>) => Promise<unknown>;

const views = {
  /** What has happened after `since`. It waits a little if that is nothing. */
  async reel(
    { context, chronicles, signal },
    { plan: prefix, since },
  ): Promise<{ plan: PlanView; reel: Reel }> {
    const plan = await standing(context, prefix);
    const waits = plan.seq <= since;
    if (waits) await nextEvents(context, plan, { since, waitSeconds: WAIT_SECONDS }, signal);
    const chronicle = await chronicles.read(plan.id, READING_MS);
    const reel = reelAfter(chronicle.reel, since, MAX_REEL_MARKS);
    const isStale = waits || chronicle.record.seq > plan.seq;
    return { plan: isStale ? await standing(context, plan.id) : plan, reel };
  },

  part: async ({ read }, { plan, subplan = null, until = Infinity }) =>
    partOf(await read(plan), subplan, until),

  async output({ context, read }, { plan, seq }): Promise<string> {
    const { entries, record } = await read(plan);
    const fact = entries[seq - 1]?.fact;
    const log = fact && outputOf(fact);
    const text = log && (await context.services.journal.readBody(record.id, log));
    if (text)
      return clipMiddle(stripVTControlCharacters(text).replace(/\r+\n?/g, '\n'), MAX_OUTPUT_CHARS);
    const hint = record.pruned ? 'The plan was pruned, which deletes its outputs.' : '';
    throw new Problem('not_found', `Event ${seq} has no output.`, hint);
  },

  async patch({ context, read, signal }, { plan, subplan }) {
    const patch = await patchOf(context, await read(plan), subplan, {
      mostBytes: MAX_PATCH_BYTES,
      signal,
    });
    const isCut = patch.length > MAX_PATCH_BYTES;
    const end = isCut ? patch.lastIndexOf('\n', MAX_PATCH_BYTES) + 1 : undefined;
    return { text: patch.toString('utf8', 0, end), is_cut: isCut };
  },

  /** Those on the whole plan, or those that led to a subplan and were made on it. */
  async decisions({ read }, { plan, subplan }): Promise<Decision[]> {
    const { record, log } = await read(plan);
    const all = [...log.all.values()];
    if (subplan === undefined) return all.filter(({ subplan_id }) => subplan_id === null);
    const above = log.pathTo(findDecision(record, log, subplan)).slice(0, -1);
    const own = all.filter(({ subplan_id }) => subplan_id === subplan);
    return [...above.filter((decision) => !own.includes(decision)), ...own];
  },

  async causes({ read }, { plan }) {
    const { tree } = (await read(plan)).record;
    return tree.causes.all.map((cause) => ({
      ...causeReportOf(tree, cause),
      listed: first(cause.leaves, MAX_LISTED_LEAVES).map((id) => ({ id, title: tree.titleOf(id) })),
    }));
  },
} satisfies { [Name in ViewName]: View<Name> };

export type ViewResult<Name extends ViewName> = Awaited<ReturnType<(typeof views)[Name]>>;

export async function view(
  context: Context,
  chronicles: Chronicles,
  [name, input]: [ViewName, Layer],
  signal: AbortSignal,
): Promise<unknown> {
  const read: Viewing['read'] = async (plan) => chronicles.read((await findPlan(context, plan)).id);
  const checked = checkLayer(input, VIEWS[name], name, 'Reload the page.');
  return (views[name] as View<ViewName>)({ context, chronicles, read, signal }, checked);
}
