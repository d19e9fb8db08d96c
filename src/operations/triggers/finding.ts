import pLimit from 'p-limit';

import { bookKeyOf, books, leftBy, keyPrefixOf, placeOf } from '../../actors/habits/triggers.js';
import { readLevels } from '../../actors/habits/trust.js';
import { findRepository } from '../../actors/plan-repository.js';
import { LOCAL_USER } from '../../domain/access/caller.js';
import { must } from '../../domain/collections.js';
import { resolveId } from '../../domain/ids.js';
import { messageOf } from '../../domain/problem.js';
import type { Book, Trigger } from '../../domain/triggers/book.js';
import { covers, dueFromMs } from '../../domain/triggers/patterns.js';
import {
  lacksOf,
  lacksOfCheckout,
  placedAt,
  withTrigger,
  type Moment,
} from '../../domain/triggers/rules.js';
import type { TriggerView } from '../../domain/triggers/view.js';
import type { Repository } from '../../services/git/repository.js';
import { settingsIn, type Context } from '../context.js';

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
  return [...(await readBooks(context, prefix))].flatMap(([key, book]) =>
    book.triggers.flatMap((trigger) => {
      const root = folderOf(book, trigger, place);
      return root === undefined ? [] : { key, user: book.user, root, trigger };
    }),
  );
}

function folderOf(book: Book, trigger: Trigger, place: string): string | undefined {
  return trigger.places?.[place] ?? book.places[place];
}

/** A user's, in this repository. One whose folder is gone moves here, so that a server finds it. */
export async function findIn(
  context: Context,
  user: string,
  repository: Repository,
): Promise<Found[]> {
  const { services } = context;
  const [key, place] = [await bookKeyOf(user, repository), await placeOf(services)];
  const book = await books.read(services.registers, key);
  if (!book) return [];
  const all = book.triggers.map((trigger) => ({ key, user, root: repository.root, trigger }));
  for (const found of all) {
    const root = folderOf(book, found.trigger, place) ?? found.root;
    if (root !== found.root && !(await repositoryOf(context, { ...found, root })))
      await revise(context, found, (one) => placedAt(one, place, found.root));
  }
  return all;
}

/** Null if the folder is gone, or holds another project by now. */
export async function repositoryOf(
  { services }: Context,
  { key, user, root }: Found,
): Promise<Repository | null> {
  const repository = await findRepository(services, root);
  return repository?.root === root && (await bookKeyOf(user, repository)) === key
    ? repository
    : null;
}

export interface Whose {
  /** A user of this home's server. A caller always has their own. */
  user?: string;
  /** Those of every project. */
  all?: boolean;
}

/** The user's, in the project that they are in. A caller is in none, and gets them all. */
export async function findOwn(context: Context, whose: Whose): Promise<Found[]> {
  const { caller, services, cwd } = context;
  const user = caller?.user ?? whose.user ?? LOCAL_USER;
  const repository = caller ? null : await findRepository(services, cwd);
  if (!repository) return findAll(context, keyPrefixOf(user));
  const here = await findIn(context, user, repository);
  const others = whose.all ? await findAll(context, keyPrefixOf(user)) : [];
  return [...here, ...others.filter(({ key }) => key !== here[0]?.key)];
}

export async function findTrigger(context: Context, prefix: string, user?: string): Promise<Found> {
  const all = await findOwn(context, { user, all: true });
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
export async function claim(
  context: Context,
  found: Found,
  change: (trigger: Trigger) => Trigger,
): Promise<Found | null> {
  const place = await placeOf(context.services);
  return revise(context, found, (now) =>
    now.turn === found.trigger.turn ? placedAt(change(now), place, found.root) : null,
  );
}

export async function momentOf(context: Context, found: Found): Promise<Moment> {
  const head = await (await repositoryOf(context, found))?.tip('HEAD');
  return { nowMs: context.services.now(), head: head ?? found.trigger.anchor };
}

/** What the state of its folder lacks for it to run unasked. */
export async function lacksHere(context: Context, found: Found): Promise<string[]> {
  const current = await (await repositoryOf(context, found))?.currentRef();
  return lacksOfCheckout(found.trigger, current ?? null);
}

export async function viewOf(context: Context, found: Found): Promise<TriggerView> {
  const { user, root, trigger } = found;
  const { id, pattern, action, domains, confidence, activations, suppressed_count } = trigger;
  const settings = await settingsIn(context, root);
  const timeOf = (ms: number | null): string | null =>
    ms === null ? null : new Date(ms).toISOString();
  return {
    id,
    user,
    project: root,
    pattern,
    action,
    domains,
    confidence,
    activations,
    suppressed_count,
    last_fired: timeOf(trigger.last_fired_ms),
    due_from: timeOf(dueFromMs(trigger)),
    is_due: await isDue(context, found),
    waits_for: await unfinishedPlanOf(context, trigger),
    lacks: [
      ...lacksOf(trigger, await readLevels(context.services, user, settings)),
      ...(await lacksHere(context, found)),
    ],
  };
}

export async function isDue(context: Context, found: Found): Promise<boolean> {
  const { trigger } = found;
  const hasCome = context.services.now() >= (dueFromMs(trigger) ?? Infinity);
  if (!hasCome && !(await hasNews(context, found))) return false;
  if (await unfinishedPlanOf(context, trigger)) return false;
  return (await repositoryOf(context, found)) !== null;
}

async function hasNews(context: Context, found: Found): Promise<boolean> {
  const { paths, head } = await watchedChanges(context, found);
  if (paths.length === 0) return false;
  const own = await leftBy(context.services, found.root, found.trigger.plans, head);
  return paths.some((path) => !own.has(path));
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
