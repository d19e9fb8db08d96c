import type { Repository } from '../../services/git/repository.js';
import type { Gatekeeper } from '../gatekeeper.js';
import type { PlanWriter } from '../plan-writer.js';

/** What the jobs of a hosted plan report to. */
export interface Site {
  writer: PlanWriter;
  repository(): Promise<Repository>;
  gatekeeper(): Promise<Gatekeeper>;
}
