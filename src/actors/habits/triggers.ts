import { userOf } from '../../domain/access/caller.js';
import { must, unique } from '../../domain/collections.js';
import { withoutCredentials } from '../../domain/credentials.js';
import { targetRef, type PlanRecord } from '../../domain/records/plan.js';
import {
  bookSchema,
  type Book,
  type PastRequest,
  type TriggerAction,
} from '../../domain/triggers/book.js';
import { likenessOf } from '../../domain/triggers/likeness.js';
import { touchedBy } from '../../domain/triggers/patterns.js';
import { placedAt, requestsLike, withRequest, withUndone } from '../../domain/triggers/rules.js';
import type { Repository } from '../../services/git/repository.js';
import type { Learner } from '../learners.js';
import { openPlanRepository, seatOf } from '../plan-repository.js';
import type { Services } from '../services.js';
import { keyPart, Register } from './register.js';

/** A request with more settings than this is not kept. */
const MAX_ACTION_BYTES = 16 * 1024;

export const books = new Register('triggers', bookSchema);

/** Tells one folder of a project from another, which on a cluster may be another machine's. */
export async function placeOf(services: Services): Promise<string> {
  return (await seatOf(services)) ?? 'here';
}

/** What the keys of all of a user's books start with. */
export const keyPrefixOf = (user: string): string => `${keyPart(user)}-`;

/** A project is what it is for memory, so its clones share a book. */
export async function bookKeyOf(user: string, repository: Repository): Promise<string> {
  return keyPrefixOf(user) + keyPart(await repository.project({ pin: false }));
}

export const triggerLearner: Learner = {
  name: 'triggers',
  async learn(services, record, occasion) {
    if (occasion !== 'undone') return isRequest(record) ? noteRequest(services, record) : undefined;
    const key = await bookKeyOf(userOf(record), await cloneOf(services, record));
    await books.update(services.registers, key, (book) => book && withUndone(book, record.id));
  },
};

/** A follow-up is more of the same request, and a trigger's run is nobody's. */
function isRequest({ status: { outcome, reason }, follows, trigger, origin }: PlanRecord): boolean {
  const isGood = ['applied', 'partial', 'unchanged', 'ready_to_apply'].includes(
    outcome ?? reason?.code ?? '',
  );
  return isGood && origin !== null && !follows && !trigger;
}

async function cloneOf(services: Services, record: PlanRecord): Promise<Repository> {
  const isOwn = record.seat === (await seatOf(services));
  return isOwn
    ? services.openRepository(must(record.repository))
    : openPlanRepository(services, record);
}

async function noteRequest(services: Services, record: PlanRecord): Promise<void> {
  const action = actionOf(record);
  if (Buffer.byteLength(JSON.stringify(action)) > MAX_ACTION_BYTES) return;
  const repository = await cloneOf(services, record);
  if (await holdsSecret(services, repository, record, action)) return;
  const [user, { root }, nowMs] = [userOf(record), repository, services.now()];
  const [{ ref, base }, { applied }] = [must(record.origin), record];
  const likeness = likenessOf(record.goal, record.status.config);
  const isOnOwnBranch = targetRef(record) === ref && applied.branches.length === 0;
  const [key, place] = [await bookKeyOf(user, repository), await placeOf(services)];
  const kept = await books.update(services.registers, key, async (stored) => {
    const book: Book = stored ?? { user, places: {}, requests: [], triggers: [] };
    const before = requestsLike(book, likeness, nowMs).at(-1);
    const start = applied.pieces[0]?.base ?? base;
    const request = {
      plan_id: record.id,
      at_ms: nowMs - (Date.now() - record.createdMs),
      likeness,
      tip: (isOnOwnBranch && applied.resultCommit) || start,
      touched: before ? touchedBy(await committedSince(services, root, before, start)) : [],
      domains: unique(['file_write' as const, ...record.conduct.domains.keys()]),
      is_spent: false,
    };
    const next = withRequest(book, { request, action, ref }, nowMs);
    if (next === book) return stored;
    const triggers = next.triggers.map((one) =>
      one.plans.includes(record.id) ? placedAt(one, place, root) : one,
    );
    return { ...next, triggers, places: { ...book.places, [place]: root } };
  });
  if (kept?.triggers.length) await repository.project({ pin: true });
}

/** A trigger is stored and shown as it was asked for, and could not run with a part withheld. */
async function holdsSecret(
  services: Services,
  repository: Repository,
  { status }: PlanRecord,
  action: TriggerAction,
): Promise<boolean> {
  const { redactorFor } = await import('../agent/secrets.js');
  const redact = await redactorFor(services, repository, status.config.settings);
  const safe = JSON.stringify(action, (_, value: unknown) =>
    typeof value === 'string' ? withoutCredentials(redact(value)) : value,
  );
  return safe !== JSON.stringify(action);
}

/** What was committed since a request, but for its own result, which may have been merged late. */
async function committedSince(
  services: Services,
  root: string,
  { tip, plan_id }: PastRequest,
  head: string,
): Promise<string[]> {
  const changed = await changedBetween(services, root, tip, head);
  const own = changed.length > 0 ? await leftBy(services, root, [plan_id], head) : null;
  return changed.filter((path) => !own?.has(path));
}

/** The files that are as these plans left them, however their commits got to `head`. */
export async function leftBy(
  services: Services,
  root: string,
  planIds: readonly string[],
  head: string,
): Promise<Set<string>> {
  const own = new Set<string>();
  for (const id of planIds) {
    const [plan] = await services.journal.summaries('plan', id);
    if (!plan?.base_commit || !plan.result_commit) continue;
    const since = new Set(await changedBetween(services, root, plan.result_commit, head));
    for (const path of await changedBetween(services, root, plan.base_commit, plan.result_commit))
      if (!since.has(path)) own.add(path);
  }
  return own;
}

/** Nothing, if this clone lacks either commit. */
async function changedBetween(
  services: Services,
  root: string,
  from: string,
  to: string,
): Promise<string[]> {
  if (from === to) return [];
  return (await services.openRepository(root)).changedPaths(from, to).catch(() => []);
}

function actionOf({ goal, status: { config } }: PlanRecord): TriggerAction {
  const { action, profile, options, hold } = config;
  const isChosen = profile.source === 'plan' || profile.source === 'session';
  // An amendment leaves an empty list behind, which a caller may have no right to state.
  const stated = Object.entries(options).filter(
    ([key, value]) => key !== 'validations' || (value as unknown[]).length > 0,
  );
  return {
    goal,
    ...(action && { action: action.name }),
    ...(isChosen && { profile: profile.name }),
    settings: Object.fromEntries(stated),
    apply: !hold,
  };
}
