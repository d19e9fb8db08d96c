import type { QueueEntry, Trial } from '../../domain/batching.js';
import { firstNamed } from '../../domain/output.js';
import type { Failure } from '../../domain/work.js';
import type { Workshop } from '../workshop.js';
import { validateCommit, type Objection } from './validation.js';

export async function tryBatch(
  shop: Workshop,
  signal: AbortSignal,
  input: { head: string; batch: QueueEntry[] },
): Promise<Trial> {
  const repository = await shop.repository();
  const composition = await repository.compose(shop.record.id, input.head, input.batch);
  const { head, merged } = composition;
  const objection = merged.length > 0 ? await judge(shop, signal, head, merged) : null;
  return {
    head,
    merged,
    conflicts: composition.conflicts.map(({ entry, path }) => ({ leafId: entry.leafId, path })),
    failure: objection?.failure ?? null,
    lead: objection && (await findLead(shop, merged, objection)),
  };
}

export async function tryAlone(
  shop: Workshop,
  signal: AbortSignal,
  entry: QueueEntry,
): Promise<Failure | null> {
  return (await judge(shop, signal, entry.commit, [entry]))?.failure ?? null;
}

function judge(
  shop: Workshop,
  signal: AbortSignal,
  commit: string,
  entries: readonly QueueEntry[],
): Promise<Objection | null> {
  const validations = shop.settings.validations.filter(({ when }) => when === 'merge');
  const files = entries.flatMap((entry) => entry.files);
  return validateCommit(shop, commit, validations, { stage: 'merge', files, signal });
}

async function findLead(
  { record, services }: Workshop,
  merged: readonly QueueEntry[],
  { name, output }: Objection,
): Promise<QueueEntry | null> {
  const log = record.baselineLogs.get(name);
  const passingOutput = log ? await services.journal.readBody(record.id, log) : null;
  return firstNamed(merged, output, passingOutput ?? '') ?? null;
}
