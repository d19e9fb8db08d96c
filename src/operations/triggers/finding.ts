import pLimit from 'p-limit';

import { bookKeyOf, books, leftBy, keyPrefixOf, placeOf } from '../../actors/habits/triggers.js';
import { readLevels } from '../../actors/habits/trust.js';
import { findRepository } from '../../actors/plan-repository.js';
import { LOCAL_USER } from '../../domain/access/caller.js';
import { must } from '../../domain/collections.js';
import { resolveId } from '../../domain/ids.js';
import { messageOf } from '../../domain/problem.js';
import { resolveSettings } from '../../domain/settings/layers.js';
import type { Book, Trigger } from '../../domain/triggers/book.js';
import { covers, dueFromMs } from '../../domain/triggers/patterns.js';
import { lacksOf, withTrigger, type Moment } from '../../domain/triggers/rules.js';
import type { TriggerView } from '../../domain/triggers/view.js';
import { currentRepository, type Context } from '../context.js';

const BOOKS_AT_ONCE = 16;

/** A trigger as it was read, with its book's key and user, and the project's folder here. */
export interface Found {
  key: string;
  user: string;
  root: string;
  trigger: Trigger;
}

/** The books whose key starts so. One that cannot be read holds up no other, and `findIn` says why. */
export async function readBooks({ services }: Context, prefix: string): Promise<Map<string, Book>> {
  const { registers, logger } = services;
  const read = async (key: string): Promise<[string, Book][]> => {
    const book = await books.read(registers, key).catch((error: unknown) => {
      logger?.info({ key }, messageOf(error));
    });
    return book ? [[key, book]] : [];
  };
  const keys = await registers.keys('triggers', prefix);
  const inTurn = pLimit(BOOKS_AT_ONCE);
  return new Map((await Promise.all(keys.map((key) => inTurn(read, key)))).flat());
}

/** Those of all books whose key starts so, and whose project has a folder here. */
export async function findAll(context: Context, prefix: string): Promise<Found[]> {
  const place = await placeOf(context.services);
  return [...(await readBooks(context, prefix))].flatMap(([key, book]) => {
    const root = book.places[place];
    return root === undefined ? [] : foundIn(book, key, root);
  });
}

/** The local user's, in this repository. */
export async function findIn({ services }: Context, root: string): Promise<Found[]> {
  const key = await bookKeyOf(services, LOCAL_USER, root);
  const book = await books.read(services.registers, key);
  return book ? foundIn(book, key, root) : [];
}

/** The user's, in the project that they are in. A caller is in none, and gets them all. */
export async function findOwn(context: Context, all = false): Promise<Found[]> {
  const prefix = keyPrefixOf(context.caller?.user ?? LOCAL_USER);
  const root = context.caller ? null : await currentRepository(context);
  if (root === null) return findAll(context, prefix);
  const here = await findIn(context, root);
  const others = all ? await findAll(context, prefix) : [];
  return [...here, ...others.filter(({ key }) => key !== here[0]?.key)];
}

function foundIn({ user, triggers }: Book, key: string, root: string): Found[] {
  return triggers.map((trigger) => ({ key, user, root, trigger }));
}

export async function findTrigger(context: Context, prefix: string): Promise<Found> {
  const all = await findOwn(context, true);
  const ids = all.map(({ trigger }) => trigger.id);
  const id = resolveId(prefix, ids, { noun: 'trigger', hint: 'List them: agents trigger list' });
  return must(all[ids.indexOf(id)]);
}

/** Changes a trigger as it is stored now. It resolves to null if that is gone, or `change` gives null. */
export async function revise(
  { services }: Context,
  found: Found,
  change: (trigger: Trigger) => Trigger | null,
): Promise<Found | null> {
  const last: { trigger?: Trigger | null } = {};
  await books.update(services.registers, found.key, (book) => {
    const stored = book?.triggers.find(({ id }) => id === found.trigger.id);
    last.trigger = stored && change(stored);
    return book && last.trigger ? withTrigger(book, last.trigger) : book;
  });
  return last.trigger ? { ...found, trigger: last.trigger } : null;
}

/** The same, unless somebody has run or answered it since it was found. */
export function claim(
  context: Context,
  found: Found,
  change: (trigger: Trigger) => Trigger,
): Promise<Found | null> {
  return revise(context, found, (now) => (now.turn === found.trigger.turn ? change(now) : null));
}

export async function momentOf({ services }: Context, { root, trigger }: Found): Promise<Moment> {
  const head = await (await findRepository(services, root))?.tip('HEAD');
  return { nowMs: services.now(), head: head ?? trigger.anchor };
}

export async function viewOf(context: Context, found: Found): Promise<TriggerView> {
  const { user, root, trigger } = found;
  const { id, pattern, action, domains, confidence, activations, suppressed_count } = trigger;
  const settings = resolveSettings(await context.configFiles(root).levels());
  const timeOf = (ms: number | null): string | null =>
    ms === null ? null : new Date(ms).toISOString();
  return {
    ...{ id, user, project: root, pattern, action, domains, confidence },
    ...{ activations, suppressed_count, last_fired: timeOf(trigger.last_fired_ms) },
    due_from: timeOf(dueFromMs(trigger)),
    is_due: await isDue(context, found),
    waits_for: await unfinishedPlanOf(context, trigger),
    lacks: lacksOf(trigger, await readLevels(context.services, user, settings)),
  };
}

export async function isDue(context: Context, found: Found): Promise<boolean> {
  const { trigger } = found;
  const fromMs = dueFromMs(trigger) ?? Infinity;
  if (context.services.now() >= fromMs) return !(await unfinishedPlanOf(context, trigger));
  const news = await watchedChanges(context, found);
  if (news.paths.length === 0 || (await unfinishedPlanOf(context, trigger))) return false;
  const own = await leftBy(context.services, found.root, trigger.plans, news.head);
  return news.paths.some((path) => !own.has(path));
}

/** One that has failed holds nothing up, and has cost its trust. */
export async function unfinishedPlanOf(context: Context, trigger: Trigger): Promise<string | null> {
  const id = trigger.plans.at(-1);
  const [last] = id ? await context.services.journal.summaries('plan', id) : [];
  return last?.state === 'ACTIVE' || last?.state === 'SUSPENDED' ? last.id : null;
}

/** A checkout of another branch differs too, though nothing was committed. */
async function watchedChanges(
  { services }: Context,
  { root, trigger: { pattern, ref, anchor } }: Found,
): Promise<{ paths: string[]; head: string }> {
  const none = { paths: [], head: anchor };
  if (pattern.kind !== 'commits') return none;
  const repository = await findRepository(services, root);
  const head = await repository?.tip('HEAD');
  if (!repository || !head || head === anchor) return none;
  if ((await repository.currentRef()) !== ref && (await repository.tip(ref))) return none;
  const changed = await repository.changedPaths(anchor, head).catch(() => []);
  return { head, paths: changed.filter((path) => pattern.paths.some((one) => covers(one, path))) };
}
