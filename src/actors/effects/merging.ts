import type { Hearing, Objection } from '../../domain/cluster/tasks.js';
import { groupBy } from '../../domain/collections.js';
import { sift, type Trial } from '../../domain/merging/batching.js';
import type { QueueEntry } from '../../domain/merging/entries.js';
import { validationName, type Validation } from '../../domain/settings/schema.js';
import { isExpectedToFail, validationsFor } from '../../domain/validations.js';
import type { Failure, Judgement, Verdict } from '../../domain/work.js';
import type { Workshop } from '../workshop.js';
import { blamed } from './blame.js';
import { fixUp } from './fixup.js';
import { validateCommit } from './validation.js';

interface Where {
  onto: string;
  /** The plan's ref that keeps the result alive. */
  name: string;
  /** Hears the commit that is about to be validated. */
  onComposed?: (head: string) => void;
}

type Rules = Pick<Hearing, 'validations' | 'tolerated'>;

/** A validation that was expected to fail judges nothing until it has passed once, and all from then on. */
export function tryBatch(
  shop: Workshop,
  signal: AbortSignal,
  { head, batch, ...where }: { head: string; batch: QueueEntry[] } & Omit<Where, 'onto'>,
): Promise<Trial> {
  const { greenSince } = shop.record;
  const validations = validationsFor.merge(shop.settings);
  const expected = validations.filter(isExpectedToFail).map(validationName);
  const tolerated = expected.filter((name) => !greenSince.has(name));
  return trial(shop, signal, { ...where, onto: head }, batch, { validations, tolerated });
}

export async function tryAlone(
  shop: Workshop,
  signal: AbortSignal,
  entry: QueueEntry,
): Promise<Failure | null> {
  const validations: Validation[] = [];
  for (const validation of validationsFor.merge(shop.settings)) {
    if (await passesOn(shop, entry.base, validation)) validations.push(validation);
  }
  const where = { onto: entry.base, name: 'alone' };
  return (await trial(shop, signal, where, [entry], { validations })).failure;
}

async function passesOn(shop: Workshop, head: string, validation: Validation): Promise<boolean> {
  if (!isExpectedToFail(validation)) return true;
  const since = shop.record.greenSince.get(validationName(validation));
  return since !== undefined && (await shop.repository()).isAncestor(since, head);
}

/** One hearing for each group, on its own files. An entry may join several. A step belongs to no group. */
export function groupHearings(
  { record, settings }: Workshop,
  entries: readonly QueueEntry[],
): Hearing[] {
  const validations = validationsFor.group(settings);
  const all = entries.flatMap(({ changes }) => changes);
  return [...groupBy(all, ({ leafId }) => record.tree.leaf(leafId).group)].flatMap(
    ([group, changes]) =>
      group === null ? [] : [{ stage: 'group' as const, validations, changes, about: { group } }],
  );
}

async function trial(
  shop: Workshop,
  signal: AbortSignal,
  where: Where,
  batch: readonly QueueEntry[],
  rules: Rules,
): Promise<Trial> {
  const { head: composed, merged, returned, changes } = await composeEntries(shop, where, batch);
  const leaves = changes.map(({ leafId }) => leafId);
  const result = {
    head: composed,
    merged,
    returned,
    leaves,
    fixed: false,
    failure: null,
    lead: null,
    green: [],
  };
  if (merged.length === 0) return result;

  const { onto, name } = where;
  const fixed = await fixUp(shop, signal, { onto, name, merged: composed, changes });
  if (!fixed.objection) where.onComposed?.(fixed.head);
  const hearings = [...groupHearings(shop, merged), { stage: 'merge' as const, changes, ...rules }];
  const { objection, green } = fixed.objection
    ? { objection: fixed.objection, green: [] }
    : await validateCommit(shop, signal, fixed.head, hearings);
  if (!objection) return { ...result, head: fixed.head, fixed: fixed.head !== composed, green };
  const lead = await findLead(shop, merged, objection, hearings[objection.hearing ?? -1]);
  return { ...result, head: fixed.head, failure: objection.failure, lead };
}

/** Merges the entries whose changes all go in without a conflict. */
async function composeEntries(
  shop: Workshop,
  { onto, name }: Where,
  batch: readonly QueueEntry[],
): Promise<Pick<Trial, 'head' | 'merged' | 'returned'> & Pick<QueueEntry, 'changes'>> {
  const repository = await shop.repository();
  const returned: Judgement[] = [];
  for (let entries = batch; ;) {
    const all = entries.flatMap(({ changes }) => changes);
    const {
      head,
      merged: changes,
      conflicts,
    } = await repository.compose(shop.record.id, onto, all, name);
    const faults = conflicts.map(({ entry, path }): [string, Verdict] => [
      entry.leafId,
      { kind: 'outdated', why: `it conflicts in ${path}`, path },
    ]);
    const sifting = sift(entries, new Map(faults));
    returned.push(...sifting.returned);
    // Otherwise the head holds a part of an entry.
    if (sifting.returned.length === conflicts.length)
      return { head, merged: sifting.passed, returned, changes };
    entries = sifting.passed;
  }
}

async function findLead(
  shop: Workshop,
  merged: readonly QueueEntry[],
  objection: Objection,
  hearing: Hearing | undefined,
): Promise<QueueEntry | null> {
  const [named] = await blamed(
    shop,
    merged.flatMap(({ changes }) => changes),
    objection,
  );
  const suspect = named ?? (hearing?.stage === 'group' ? hearing.changes[0] : undefined);
  return merged.find(({ changes }) => changes.some((change) => change === suspect)) ?? null;
}
