import { correctAtRest } from '../../actors/correcting.js';
import { finishPiece } from '../../actors/effects/pieces.js';
import type { Watch } from '../../actors/host.js';
import { withPlan, type Errand } from '../../actors/lease.js';
import { openPlanRepository, seatOf } from '../../actors/plan-repository.js';
import type { PlanWriter } from '../../actors/plan-writer.js';
import { machineOf } from '../../domain/cluster/seats.js';
import { unique } from '../../domain/collections.js';
import type { Correction } from '../../domain/correction/correction.js';
import type { FactOf } from '../../domain/facts.js';
import { checkFunctions, functionsIn } from '../../domain/functions.js';
import { Problem } from '../../domain/problem.js';
import type { PlanRecord } from '../../domain/records/plan.js';
import type { SessionRecord } from '../../domain/records/session.js';
import { checkCoherent } from '../../domain/settings/coherence.js';
import type { PlanConfig } from '../../domain/settings/plan-config.js';
import type { Layer, Settings } from '../../domain/settings/schema.js';
import { outdatedSteps } from '../../domain/strategy/steps.js';
import { withAllWorkers } from '../../domain/turns.js';
import type { Context } from '../context.js';
import { checkGit } from '../doctor.js';
import { findPlan } from '../lookup.js';
import { openSession, requireActive } from '../session-lookup.js';
import { checkCaughtUp } from './clones.js';
import {
  amendedConfig,
  checkAmendable,
  configure,
  rebuildHead,
  requireWorker,
  type Amendment,
} from './configuring.js';
import { handOver } from './detaching.js';
import { show, type PlanView } from './reports.js';

export interface ResumeOptions extends Watch {
  /** Changes to the plan's settings, in the shape of `config.toml`. */
  settings?: Layer;
  /** Replaces the plan's profile. */
  profile?: string;
  /** False stops the plan once its result is ready. That is stored, and only `apply` lifts it. */
  apply?: boolean;
  /** Go on in a background process, and return once that hosts the plan. */
  detach?: boolean;
}

export interface ExecuteOptions extends ResumeOptions {
  session?: string;
  /** Run this many varied leaves, then wait for a resume. */
  pilot?: number;
}

/** How one command differs from the others that host a plan. */
interface Launch extends Omit<Amendment, 'settings' | 'profile'>, Pick<Errand<unknown>, 'patient'> {
  strategyOnly?: boolean;
  /** It is asked under the lease. If it does not hold, nothing is done. */
  isDue?: (record: PlanRecord) => boolean;
  /** The leaves that get another turn. By default, those that the plan stopped for. */
  retried?: (record: PlanRecord, config: PlanConfig) => string[];
  /** It is applied once all else is checked. */
  correction?: Correction;
  notices?: FactOf<'NOTICE'>[];
  elsewhere: NonNullable<Errand<unknown>['elsewhere']>;
}

/** Hosts the plan until it is at rest. If another process hosts it, `elsewhere` deals with that one. */
export async function launch(
  context: Context,
  prefix: string,
  options: ExecuteOptions,
  how: Launch,
): Promise<PlanView> {
  const { id } = await findPlan(context, prefix);
  checkPilot(options.pilot);
  if (options.detach && context.residence) {
    await context.residence.host(id, (watch) =>
      launch(context, id, { ...options, ...watch, detach: false }, how),
    );
    return show(context, id);
  }
  let detachAt: number | undefined;
  await withPlan<unknown>(context.services, id, {
    hosting: true,
    patient: how.patient,
    elsewhere: amends(options) ? refuseWhileHosted(context, id) : how.elsewhere,
    here: async (writer) => {
      const { record } = writer;
      if (record.status.state === 'TERMINATED') return context.host.tidyUp(writer);
      if (how.isDue?.(record) === false) return;
      await context.host.atRest(writer, finishPiece);
      context.host.observe(writer, options);
      await prepare(context, writer, options, how);
      // Strategize stays in the foreground, where its errors are seen.
      const strategyOnly = Boolean(how.strategyOnly ?? options.detach);
      const isDriven = !(strategyOnly && record.origin);
      const run = { type: 'RUN' as const, strategyOnly, byProgram: context.hasOwnServices };
      if (isDriven) await context.host.drive(writer, run, options.signal);
      if (!isDriven || record.status.reason?.code === 'strategy_ready') detachAt = record.seq;
    },
  });
  if (options.detach && detachAt && !how.strategyOnly)
    await handOver(context, id, detachAt, options);
  return show(context, id);
}

export function amends({ settings = {}, apply, profile }: ResumeOptions): boolean {
  return profile !== undefined || Object.keys(settings).length > 0 || apply === false;
}

/** Everything is checked before the first fact is written. */
async function prepare(
  context: Context,
  writer: PlanWriter,
  options: ExecuteOptions,
  { hold, refreshAction, strategyOnly, retried, correction, notices = [] }: Launch,
): Promise<void> {
  const { record } = writer;
  await checkGit(context);
  const opened = await (record.repository === null
    ? context.services.openRepository(context.cwd)
    : openPlanRepository(context.services, record));
  await checkCaughtUp(context, record, opened);
  const repository = opened.root;
  const session = await chooseSession(context, writer, options.session);
  const amendment = {
    settings: options.settings,
    profile: options.profile,
    hold: options.apply === false || hold,
    refreshAction,
  };
  checkAmendable(record, amendment);
  const config = await amendedConfig(
    context,
    { ...record, repository },
    session.profile,
    amendment,
  );
  if (!strategyOnly) requireWorker(config);
  checkCoherent(config.settings);
  await checkHostable(context, withAllWorkers(config.settings, record.tree), options);
  const failed = retried?.(record, config) ?? stoppedFor(record, config);
  const steps = outdatedSteps(record, config.settings, failed);

  const { landing } = record.status;
  // Another clone has the commit of an Apply that was cut short, and not the ref that permits it.
  if (landing && (await context.services.cluster()))
    await opened.keep(record.id, 'landing', landing.to);
  await relink(context, writer, session.id, repository);
  configure(writer, config);
  for (const notice of notices) writer.write(notice);
  if (
    record.violations.length > 0 &&
    record.origin &&
    record.origin.ref !== (await opened.currentRef())
  ) {
    const message =
      "The checkout is on another branch, so its config is not the plan's. Loosen a guard with --set.";
    writer.notice(message);
  }
  if (options.pilot) writer.write({ type: 'PILOT_REQUESTED', data: { size: options.pilot } });
  // An Apply that was cut short is finished as it was meant. If it has moved nothing, a correction comes first.
  if (correction && record.status.landing)
    writer.write({ type: 'CORRECTION_REQUESTED', data: correction });
  if (strategyOnly || record.status.landing) return;
  const reset = new Set(correction ? correctAtRest(writer, correction) : []);
  const cancelled = record.tree.leavesWhere((status) => status === 'cancelled').map(({ id }) => id);
  const leaves = unique([...failed, ...steps, ...cancelled]).filter((id) => !reset.has(id));
  if (leaves.some((id) => record.tree.record(id).status === 'changed')) rebuildHead(writer);
  if (leaves.length > 0) writer.write({ type: 'SUBPLANS_REOPENED', data: { leaves } });
}

/** Refuses to host a plan whose functions are another program's. Its record is then left as it is. */
export async function checkHostable(
  { services }: Context,
  settings: Settings,
  { detach }: ResumeOptions,
): Promise<void> {
  if (functionsIn(settings).length === 0 || (await services.cluster())) return;
  checkFunctions(services.functions, settings);
  if (!detach) return;
  const message = "A background process would not have this program's functions.";
  throw new Problem('bad_input', message, 'Leave out `detach`, and keep the program running.');
}

/** The failed leaves that would stop the plan again at once. */
function stoppedFor({ status, tree }: PlanRecord, { settings }: PlanConfig): string[] {
  const isStuck = settings.execution.fail_fast || status.reason?.code === 'nothing_passed';
  return status.state === 'ERRORED' && isStuck && !status.isReopened ? [...tree.failed] : [];
}

async function chooseSession(
  context: Context,
  writer: PlanWriter,
  id: string | undefined,
): Promise<SessionRecord> {
  const session = await (id === undefined
    ? context.host.sessionOf(writer)
    : openSession(context, id));
  requireActive(session);
  return session;
}

async function relink(
  context: Context,
  writer: PlanWriter,
  sessionId: string,
  repository: string,
): Promise<void> {
  const { record } = writer;
  const [before, seat] = [record.sessionId, await seatOf(context.services)];
  if (before === sessionId && record.repository === repository && record.seat === seat) return;
  if (record.origin && (record.repository !== repository || record.seat !== seat)) {
    const left = `${record.repository} on ${machineOf(record.seat)}`;
    const doubt = record.status.landing
      ? ` Its Apply was cut short in ${left}. If git shows changes there that take the plan back, restore those files.`
      : '';
    const message = `The plan goes on in ${repository}, and applies its result there.${doubt}`;
    writer.notice(message);
  }
  writer.write({ type: 'PLAN_LINKED', data: { session_id: sessionId, repository, seat } });
  await writer.flushed();
  await context.host.endIfSpent(before);
}

/** A host whose plan is not ACTIVE is about to leave, or has only just come. */
export function onceActive(context: Context, id: string): () => Promise<true | undefined> {
  return async () => (await findPlan(context, id)).state === 'ACTIVE' || undefined;
}

/** Whoever has seen the plan at rest is not refused, and waits for its host to leave. */
export function refuseWhileHosted(context: Context, id: string): Launch['elsewhere'] {
  const isActive = onceActive(context, id);
  return async ({ pid, machine }) => {
    if (!(await isActive())) return undefined;
    throw new Problem(
      'wrong_state',
      `Plan ${id} is already running, in process ${pid} on ${machine}.`,
      `Follow it: agents plan tree ${id} --watch\nTo change it, first: agents plan suspend ${id}`,
    );
  };
}

export function checkPilot(size: number | undefined): void {
  if (size === undefined || (Number.isSafeInteger(size) && size > 0)) return;
  throw new Problem(
    'bad_input',
    `A pilot cannot have ${size} leaves.`,
    'Give a whole number from 1 up.',
  );
}
