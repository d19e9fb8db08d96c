import type { PlanFact } from '../facts.js';
import { openIn } from '../records/lifecycle.js';
import type { PlanRecord } from '../records/plan.js';
import type { Moment } from './reel.js';

type State = Moment['state'];

const RUNNING = 'ACTIVE.execute.running.merging';

const LEADS_TO: Partial<Record<PlanFact['type'], State>> = {
  PLAN_ACTIVATED: 'ACTIVE.deciding',
  STRATEGIZE_STARTED: 'ACTIVE.strategize',
  STRATEGIZE_COMPLETE: 'ACTIVE.execute.clearing',
  EXECUTE_STARTED: 'ACTIVE.execute.baseline',
  BASELINE_PASSED: RUNNING,
  CORRECTION_REQUESTED: 'ACTIVE.correcting',
  CORRECTION_APPLIED: 'ACTIVE.deciding',
  WORK_CANCELLED: 'ACTIVE.stopping',
  APPLY_STARTED: 'ACTIVE.apply.preparing',
  APPLY_INTENDED: 'ACTIVE.apply.landing',
  APPLY_ABANDONED: 'ACTIVE.deciding',
  APPLY_COMPLETE: 'ACTIVE.stopping',
};

/**
 * The plan's place in its chart, once the record has this fact. No snapshots are stored, so it is
 * as close as the facts tell, and may be a state with others inside it.
 */
export function planStateAfter(before: State, { status, tree }: PlanRecord, fact: PlanFact): State {
  if (status.state !== 'ACTIVE') return status.state;
  if (fact.type === 'EXECUTE_COMPLETE')
    return status.config.hold ? 'ACTIVE.stopping' : 'ACTIVE.apply.checking';
  const state = LEADS_TO[fact.type] ?? before;
  if (!state.startsWith('ACTIVE.execute')) return state;
  const leaves = tree.tallyOf(null);
  const isAtWork = fact.subplan_id !== undefined || fact.type === 'CHANGES_MERGED';
  if (state !== RUNNING && !isAtWork) return state;
  if (openIn(leaves) > 0) return RUNNING;
  // Failed changes have their second chance first, and no fact says when that is over.
  return leaves.failed > 0 ? 'ACTIVE.execute' : 'ACTIVE.execute.final';
}
