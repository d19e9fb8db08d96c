import { precedentsOf, type Precedent } from '../../domain/prediction/precedents.js';
import { predict, warningsOnStrategy } from '../../domain/prediction/prediction.js';
import type { PlanRecord } from '../../domain/records/plan.js';
import type { Services } from '../services.js';
import type { Workshop } from '../workshop.js';

export async function findPrecedents(
  { journal }: Services,
  record: PlanRecord,
): Promise<Precedent[]> {
  if (!record.status.config.settings.prevention.prediction) return [];
  return precedentsOf(record, await journal.summaries('plan'), Date.now());
}

/** Warns of what went wrong with the strategies of earlier plans. */
export async function foreseeStrategy(shop: Workshop): Promise<void> {
  for (const warning of warningsOnStrategy(await findPrecedents(shop.services, shop.record)))
    shop.raise(null, warning);
}

/** Warns of what went wrong with these files and workers, once for each tree. */
export async function foreseeWork(shop: Workshop): Promise<void> {
  const { record, services, writer } = shop;
  if (record.lessons.outlook || record.status.phase !== 'strategize') return;
  const precedents = await findPrecedents(services, record);
  if (precedents.length === 0) return;
  const { warnings, outlook } = predict(record, precedents);
  for (const { leafId, suspicion } of warnings)
    shop.raise(leafId === null ? null : { id: leafId }, suspicion);
  writer.write({ type: 'OUTLOOK_SET', data: outlook });
}
