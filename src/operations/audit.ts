import { readPlan } from '../actors/plan-writer.js';
import { readSession } from '../actors/session-writer.js';
import type { PlanRecord } from '../domain/records/plan.js';
import type { Context } from './context.js';
import { visible } from './lookup.js';

/**
 * Reads the whole journal, and shows `look` each plan, newest first. It rejects if any part is
 * damaged or of a newer release, and writes nothing.
 */
export async function auditJournal(
  context: Context,
  look?: (record: PlanRecord) => void,
): Promise<void> {
  const { journal } = context.services;
  await journal.check();
  for (const { id } of await visible(context, 'session')) await readSession(journal, id);
  for (const { id } of await visible(context, 'plan')) {
    const record = await readPlan(journal, id);
    look?.(record);
  }
}
