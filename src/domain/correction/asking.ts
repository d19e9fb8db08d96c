import type { Decision } from '../decisions/decision.js';
import { Problem } from '../problem.js';
import type { Cause } from '../records/causes.js';
import type { PlanRecord } from '../records/plan.js';
import { strategistOf, treeKeysIn } from '../settings/plan-config.js';
import type { Layer } from '../settings/schema.js';
import type { WorkerSettings } from '../settings/workers.js';
import type { Correction } from './correction.js';

/** It goes into prompts and into a variable of commands. */
const MAX_GUIDANCE_CHARS = 16_000;

export interface Wish {
  /** The one that the correction gets. */
  id: string;
  mode: 'revert' | 'append';
  guidance: string | null;
  workers: WorkerSettings[] | null;
  /** The settings besides the workers. */
  settings: Layer;
}

const refusal = (message: string, hint: string): Problem => new Problem('bad_input', message, hint);

/** The correction that a user means by this wish about this decision or cause. */
export function correctionOf(record: PlanRecord, target: Decision | Cause, wish: Wish): Correction {
  const { id, mode, guidance, workers, settings } = wish;
  checkWish(wish);
  const decision = 'kind' in target ? target : null;
  if (decision) checkCorrectable(record, decision);
  const subplan = decision ? decision.subplan_id : target.id;
  const alike = 'leaves' in target ? { leaves: [...target.leaves] } : null;
  const asked = { id, by: 'user' as const, decision: target.id, subplan, ...alike, guidance };
  const [treeKey] = treeKeysIn(settings);
  const isForStrategist =
    decision?.by === 'strategist' &&
    guidance !== null &&
    mode === 'revert' &&
    strategistOf(record.status.config) !== undefined &&
    record.status.state !== 'TERMINATED';
  if (treeKey === undefined && !isForStrategist) return { ...asked, mode, workers };
  if (subplan !== null || mode === 'append') {
    throw refusal(
      `With ${treeKey}, the whole tree is built again.`,
      "Name the plan's scope or split, and leave out --mode append. Leaves that come out the same keep their work.",
    );
  }
  const all = { ...settings, ...(workers && { workers }) };
  return { ...asked, mode: 'restrategize', workers: null, settings: all };
}

function checkWish({ mode, guidance, workers }: Wish): void {
  if (!['revert', 'append'].includes(mode))
    throw refusal(`"${mode}" is no mode.`, 'Choose revert or append.');
  if (guidance !== null && (guidance.length > MAX_GUIDANCE_CHARS || guidance.includes('\0'))) {
    const message = `The guidance has to be text of up to ${MAX_GUIDANCE_CHARS} characters.`;
    throw refusal(message, 'Put the rest in a file of the repository, and name that.');
  }
  if (mode === 'append' && guidance === null && workers === null)
    throw refusal(
      'A fix needs to know what to do.',
      'Give --guidance, or a worker such as --command.',
    );
}

function checkCorrectable({ id }: PlanRecord, { kind }: Decision): void {
  if (kind === 'resource')
    throw refusal(
      'All the work of a plan rests on its repository.',
      'Start a new plan with --resource.',
    );
  if (kind === 'invariant_enforced') {
    const hint = `Change it where it is stated, which this shows: agents invariant list\nThen go on: agents plan retry ${id}`;
    throw refusal('An invariant is a setting, and has no work under it.', hint);
  }
}
