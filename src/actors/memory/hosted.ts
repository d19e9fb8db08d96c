import type { PlanRecord } from '../../domain/records/plan.js';
import type { Gatekeeper } from '../gatekeeper.js';
import type { PlanWriter } from '../plan-writer.js';
import type { Workbench } from '../workbench.js';

/** What memory needs of the plan that this process hosts. */
export interface Hosted extends Pick<
  Workbench,
  'services' | 'settings' | 'secrets' | 'repository'
> {
  record: PlanRecord;
  writer: PlanWriter;
  gatekeeper(): Promise<Gatekeeper>;
}
