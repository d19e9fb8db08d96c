import type { FactOf } from '../facts.js';
import type { PlanRecord } from '../records/plan.js';
import { hasAgents } from '../settings/workers.js';
import { isAfterPilot } from '../strategy/pilot.js';
import { turnsOf } from '../turns.js';
import { listSome } from '../wording.js';
import type { Leaf } from '../work.js';
import type { Correction } from './correction.js';
import type { Impact } from './facts.js';
import { correctionApplied, dependentsOf, onBranch } from './impact.js';
import { corrected } from './leaves.js';
import { targetsOf } from './targets.js';

/** Where a correction does less than its maker may expect. */
export function warningsOn(record: PlanRecord, correction: Correction, impact: Impact): string[] {
  const { tree, status } = record;
  const { settings } = status.config;
  const isRead = (leaf: Leaf): boolean =>
    hasAgents(turnsOf(corrected(leaf, correction, settings.workers), settings));
  const isUnread =
    correction.guidance !== null &&
    correction.mode !== 'restrategize' &&
    !targetsOf(record, correction).some(isRead);
  const isOnBranch = onBranch(record);
  const landed = dependentsOf(tree, impact)
    .map((id) => tree.leaf(id))
    .flatMap((leaf) => (isOnBranch(leaf) && !leaf.step ? leaf.title : []));
  return [
    isUnread &&
      'No model or agent works there, so only a command that reads $CLEVERAGENTS_GUIDANCE can follow the guidance. To add one: --model NAME',
    isAfterPilot(record) && 'Only the leaves of the pilot run, and the plan then waits again.',
    landed.length > 0 &&
      `Applied work builds on this, and only validations of the whole repository will judge it again: ${listSome(landed)}.`,
  ].filter((one) => one !== false);
}

/** All that a plan records when it makes a correction. */
export function correctionFacts(
  record: PlanRecord,
  correction: Correction,
): [FactOf<'CORRECTION_APPLIED'>, ...FactOf<'NOTICE'>[]] {
  const applied = correctionApplied(record, correction);
  const warnings = warningsOn(record, correction, applied.data);
  return [applied, ...warnings.map((message) => ({ type: 'NOTICE' as const, data: { message } }))];
}
