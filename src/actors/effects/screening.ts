import type { Objection } from '../../domain/cluster/tasks.js';
import { halves, must } from '../../domain/collections.js';
import { sift, type Sifting } from '../../domain/merging/batching.js';
import { isStale, type QueueEntry } from '../../domain/merging/entries.js';
import { checkProtected, matchProtected } from '../../domain/scope.js';
import { validationsFor } from '../../domain/validations.js';
import type { LeafChange, Verdict } from '../../domain/work.js';
import type { Workshop } from '../workshop.js';
import { blamed } from './blame.js';
import { validateCommit } from './validation.js';

/**
 * Runs the leaf validations that judge many changes at once, and splits a failing set until each
 * culprit is alone. A stale change faces all that a new one would.
 */
export async function screen(
  shop: Workshop,
  signal: AbortSignal,
  entries: QueueEntry[],
): Promise<Sifting> {
  const faults = new Map<string, Verdict>();
  const search = async (changes: readonly LeafChange[], stale: boolean): Promise<void> => {
    if (changes.length === 0) return;
    const own = new Set(changes);
    // It may be one of its companions whose correction has made a change stale.
    const ground = stale
      ? entries.flatMap((entry) => (entry.changes.some((one) => own.has(one)) ? entry.changes : []))
      : changes;
    const { objection, heard, unheard } = await hear(shop, signal, { own, ground, stale });
    for (const change of unheard) await search([change], stale);
    if (!objection) return;
    const [first, second] = heard;
    if (first && changes.length === 1) {
      faults.set(first.leafId, { kind: 'rejected', failure: objection.failure, by: 'leaf' });
      return;
    }
    const named = new Set(second ? await blamed(shop, heard, objection) : []);
    const others = heard.filter((change) => !named.has(change));
    const parts = named.size > 0 && others.length > 0 ? [[...named], others] : halves(heard);
    for (const part of parts) await search(part, stale);
  };

  const all = entries.flatMap(({ changes }) => changes);
  for (const stale of [false, true]) {
    await search(
      all.filter(({ leafId }) => isStale(shop.record, leafId) === stale),
      stale,
    );
  }
  return sift(entries, faults);
}

/** Judges the `own` changes on a tree with all of `ground`. The `unheard` conflict with others or with the head. */
async function hear(
  shop: Workshop,
  signal: AbortSignal,
  {
    own,
    ground,
    stale,
  }: { own: ReadonlySet<LeafChange>; ground: readonly LeafChange[]; stale: boolean },
): Promise<{ objection: Objection | null; heard: readonly LeafChange[]; unheard: LeafChange[] }> {
  const [{ record, settings }, changes] = [shop, [...own]];
  const validations = (stale ? validationsFor.leaf : validationsFor.screening)(settings);
  const checksWrites = stale && settings.scope.protect.length > 0;
  if (validations.length === 0 && !checksWrites)
    return { objection: null, heard: changes, unheard: [] };

  const repository = await shop.repository();
  const [first, head] = [must(changes[0]), must(record.head)];
  const isAlone = changes.length === 1;
  const composition =
    isAlone && !stale ? null : await repository.compose(record.id, head, ground, 'screened');
  const merged = composition?.merged.filter((one) => own.has(one)) ?? [];
  const isOnHead = composition !== null && (merged.length > 0 || !isAlone);
  const commit = isOnHead ? composition.head : first.commit;
  const heard = isOnHead ? merged : changes;
  const unheard = isOnHead
    ? composition.conflicts.map(({ entry }) => entry).filter((one) => own.has(one))
    : [];
  if (heard.length === 0) return { objection: null, heard, unheard };

  const range = isAlone ? first : { base: head, commit };
  const written = checksWrites ? await repository.changedPaths(range.base, range.commit) : [];
  const failure = checkProtected(matchProtected(settings.scope), 'the worker', written);
  if (failure)
    return {
      objection: { name: 'scope.protect', output: failure.message, failure },
      heard,
      unheard,
    };
  const about = isAlone ? { leaf: record.tree.leaf(first.leafId) } : {};
  const hearing = { stage: 'leaf' as const, validations, changes: heard, about };
  return { ...(await validateCommit(shop, signal, commit, [hearing])), heard, unheard };
}
