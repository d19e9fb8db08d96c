import type { Repository } from '../../services/git/repository.js';
import type { Gatekeeper } from '../gatekeeper.js';
import type { PlanWriter } from '../plan-writer.js';
import type { Workbench } from '../workbench.js';

/** What the jobs of a hosted plan report to. */
export interface Site extends Pick<Workbench, 'readLog' | 'recall' | 'track'> {
  writer: PlanWriter;
  repository(): Promise<Repository>;
  gatekeeper(): Promise<Gatekeeper>;
}
