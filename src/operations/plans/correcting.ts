import { correctByHost, type Patience } from '../../actors/correcting.js';
import { findScope } from '../../actors/effects/scoping.js';
import { openPlanRepository } from '../../actors/plan-repository.js';
import { checkNotLoosened } from '../../domain/access/loosening.js';
import { correctionOf } from '../../domain/correction/asking.js';
import type { Correction } from '../../domain/correction/correction.js';
import { configAfter, correctionApplied } from '../../domain/correction/impact.js';
import { checkPossible } from '../../domain/correction/obstacles.js';
import { nameOf, previewOf, type CorrectionPreview } from '../../domain/correction/preview.js';
import { idFor } from '../../domain/ids.js';
import { foldPlan, nextEntry, type PlanRecord } from '../../domain/records/plan.js';
import { checkCoherent } from '../../domain/settings/coherence.js';
import { strategistOf, type PlanConfig } from '../../domain/settings/plan-config.js';
import { settingsSchema } from '../../domain/settings/schema.js';
import type { Context } from '../context.js';
import { findCause, findDecision } from '../lookup.js';
import { acceptSettings, amendedConfig } from './configuring.js';
import { checkWorkers } from './creation.js';
import { historyOf } from './explaining.js';
import { launch, type ResumeOptions } from './launching.js';
import { foldTree } from './previewing.js';
import { checkReopenable, correctEnded } from './reopening.js';
import { show, type PlanView } from './reports.js';

export interface CorrectOptions extends ResumeOptions, Patience {
  /** `revert`, the default, does the work again. `append` keeps it, and adds a fix on top. */
  mode?: 'revert' | 'append';
  guidance?: string;
}

/**
 * Corrects a decision, a subplan, a file or a cause of failure, and goes on with the plan. `settings.workers` are for
 * the corrected leaves alone.
 */
export async function correct(
  context: Context,
  id: string,
  target: string,
  options: CorrectOptions = {},
): Promise<PlanView> {
  const plan = await show(context, id);
  const made = plan.corrections.find((past) => past.id === idFor(context.caller, 'correction'));
  if (made) return show(context, made.follow_up ?? plan.id);
  const { record, correction } = await ask(context, id, target, options);
  const { workers, ...settings } = options.settings ?? {};
  const rest = { ...options, settings: correction.mode === 'restrategize' ? {} : settings };
  return carryOut(context, record.id, correction, rest);
}

/** A plan may end before it hears of the correction, and then a follow-up takes that on. */
export async function carryOut(
  context: Context,
  id: string,
  correction: Correction,
  options: ResumeOptions & Patience,
): Promise<PlanView> {
  const elsewhere = correctByHost(context.services, id, correction, options);
  const plan = await launch(context, id, options, { correction, patient: true, elsewhere });
  if (plan.state !== 'TERMINATED' || plan.corrections.some((made) => made.id === correction.id))
    return plan;
  return correctEnded(context, id, correction, options);
}

/** What `correct` would redo and keep. It changes nothing. */
export async function previewCorrection(
  context: Context,
  id: string,
  target: string,
  options: CorrectOptions = {},
): Promise<CorrectionPreview> {
  const { record, correction } = await ask(context, id, target, options);
  if (correction.mode !== 'restrategize') return previewOf(record, correction);
  const fact = correctionApplied(record, correction);
  foldPlan(record, nextEntry(record, fact));
  const { config } = record.status;
  const empty = {
    mode: correction.mode,
    is_follow_up: false,
    redone: [],
    revalidated: [],
    kept: [],
    pending: 0,
  };
  if (strategistOf(config) && !config.strategy)
    return {
      ...empty,
      warnings: [
        'The strategist will choose again. Each leaf that comes out as it was keeps its work.',
      ],
    };
  await foldTree(context, record);
  const { tree } = record;
  return {
    ...empty,
    redone: tree.leavesWhere((status) => status === 'queued').map(nameOf),
    revalidated: tree.leavesWhere((status) => status === 'submitted').map(nameOf),
    kept: tree.leavesWhere((status) => status === 'unchanged').map(nameOf),
    warnings: [],
  };
}

/** All is checked here, so that a slip of the hand supersedes no work. */
async function ask(
  context: Context,
  id: string,
  target: string,
  { mode = 'revert', guidance, settings: given }: CorrectOptions,
): Promise<{ record: PlanRecord; correction: Correction }> {
  const { record, log } = await historyOf(context, id);
  const found = findCause(record, target) ?? findDecision(record, log, target);
  const { workers, ...settings } = acceptSettings(context, record.repository, given);
  const correction = correctionOf(record, found, {
    id: idFor(context.caller, 'correction'),
    mode,
    guidance: guidance?.trim() || null,
    workers: workers ? settingsSchema.shape.workers.parse(workers) : null,
    settings,
  });
  checkPossible(record, correction);
  if (record.status.state === 'TERMINATED') await checkReopenable(context, record, correction);
  const config = configAfter(record, correction);
  checkNotLoosened(context.caller, configAfter(record, { ...correction, settings: {} }), config);
  const after = { ...config.settings, workers: correction.workers ?? config.settings.workers };
  checkCoherent(after);
  const { models, agents } = (await configOnGoingOn(context, record, config)).settings;
  await checkWorkers(context, { ...after, models, agents });
  if (correction.mode === 'restrategize') {
    const repository = await openPlanRepository(context.services, record);
    await findScope(context.services, repository, {
      ...record,
      status: { ...record.status, config },
    });
  }
  return { record, correction };
}

/** A plan reads the config files anew when it is set going, and one that runs keeps what it has. */
async function configOnGoingOn(
  context: Context,
  record: PlanRecord,
  config: PlanConfig,
): Promise<PlanConfig> {
  const { id, status } = record;
  if (status.state === 'ACTIVE' && (await context.services.journal.holder(id))) return config;
  const sessionProfile = config.profile.source === 'session' ? config.profile.name : null;
  return amendedConfig(context, { ...record, status: { ...status, config } }, sessionProfile, {});
}
