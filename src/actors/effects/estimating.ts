import { estimateOf, type Estimate } from '../../domain/agent/estimate.js';
import type { PlanRecord } from '../../domain/records/plan.js';
import { modelsAmong } from '../../domain/settings/workers.js';
import type { Services } from '../services.js';

/** What the plan's first model is expected to use. It needs a price, and no key. */
export async function estimateFor(
  services: Services,
  record: PlanRecord,
): Promise<Estimate | null> {
  const { workers, models } = record.status.config.settings;
  const [model] = modelsAmong(workers);
  if (model === undefined) return null;
  const price = await services.models.priceOf(model, models);
  return estimateOf(record, model, (usage) => price.usdFor(usage));
}
