import type { Correction } from '../correction/correction.js';
import { obstacleTo } from '../correction/obstacles.js';
import type { PlanRecord } from '../records/plan.js';
import { strategistOf } from '../settings/plan-config.js';

const MAX_REVISIONS = 3;

/** The way back to Strategize that a critical finding calls for. Rules alone would only build the same tree. */
export function dueRevision(record: PlanRecord): Correction | null {
  const {
    findings,
    corrections,
    status: { config },
  } = record;
  if (findings.critical === null || config.profile.on_critical !== 'revert') return null;
  const made = corrections.history.filter(({ by }) => by === 'escalation').length;
  const revision: Correction = {
    id: `revision-${made + 1}`,
    by: 'escalation',
    decision: null,
    subplan: null,
    workers: null,
    mode: 'restrategize',
    guidance: `An earlier strategy failed: ${findings.critical}`,
  };
  const isPossible = made < MAX_REVISIONS && strategistOf(config) && !obstacleTo(record, revision);
  return isPossible ? revision : null;
}
