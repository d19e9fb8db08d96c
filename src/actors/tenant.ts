import type { PlanExcerpt } from '../domain/records/excerpt.js';
import type { Repository } from '../services/git/repository.js';
import type { Services } from './services.js';

/** A plan that has work done on this machine. */
export interface Tenant {
  services: Services;
  record: PlanExcerpt;
  /** This machine is a node, so what its commands print leaves it. */
  isGuest: boolean;
  repository(): Promise<Repository>;
  notice(message: string): void;
}
