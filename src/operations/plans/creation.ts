import { isDeepStrictEqual } from 'node:util';

import { findScope } from '../../actors/effects/scoping.js';
import { withPlan } from '../../actors/lease.js';
import { seatOf } from '../../actors/plan-repository.js';
import { requireRights } from '../../domain/access/caller.js';
import type { Entry, FactOf, PlanFact } from '../../domain/facts.js';
import { checkFunctions } from '../../domain/functions.js';
import { idFor, newId } from '../../domain/ids.js';
import { Problem } from '../../domain/problem.js';
import { newPlanRecord, type PlanRecord } from '../../domain/records/plan.js';
import type { SessionRecord } from '../../domain/records/session.js';
import { checkCoherent } from '../../domain/settings/coherence.js';
import type { PlanChoices } from '../../domain/settings/plan-config.js';
import type { Layer, Settings } from '../../domain/settings/schema.js';
import { DAY_MS } from '../../domain/time.js';
import { reportOf } from '../../domain/views/report.js';
import { NO_FENCE } from '../../services/journal/journal.js';
import { currentConfigFiles, currentRepository, type Context } from '../context.js';
import { findPlan, findSession, wasMade } from '../lookup.js';
import { openSession, requireActive, sessionToJoin } from '../session-lookup.js';
import { acceptSettings, actionChoice, newConfig, requireWorker } from './configuring.js';
import { show, type PlanView } from './reports.js';

const MAX_GOAL_BYTES = 32 * 1024;
/** To a server's caller, a plan's session is a conversation that may go on after the plan. */
const KEPT_MS = DAY_MS;

export interface PlanOptions {
  action?: string;
  profile?: string;
  resource?: string;
  session?: string;
  /** Settings at plan level, in the shape of `config.toml`. */
  settings?: Layer;
}

type Start = Omit<FactOf<'PLAN_CREATED'>['data'], 'session_id'>;

/** A plan that is checked and not yet stored. Without a session, it will get one of its own. */
export interface Draft {
  start: Start;
  session: SessionRecord | undefined;
}

export async function create(
  context: Context,
  goal: string,
  options: PlanOptions = {},
): Promise<PlanView> {
  const made = await madeBefore(context);
  return made ?? show(context, await store(context, await draft(context, goal, options)));
}

/** The plan that the caller's request made when it first came. */
export async function madeBefore(context: Context): Promise<PlanView | null> {
  const id = idFor(context.caller, 'plan');
  return (await wasMade(context, 'plan', id)) ? show(context, id) : null;
}

export async function draft(context: Context, goal: string, options: PlanOptions): Promise<Draft> {
  if (goal.trim() === '' || goal.includes('\0') || Buffer.byteLength(goal) > MAX_GOAL_BYTES) {
    const hint = 'Say in a line what the change is for. It becomes the commit message.';
    throw new Problem('bad_input', 'The goal has to be text, neither empty nor over 32 KiB.', hint);
  }
  const repository =
    options.resource === undefined
      ? await currentRepository(context)
      : (await context.resources.get(options.resource)).path;
  const choices: PlanChoices = {
    options: acceptSettings(context, repository, options.settings),
    action:
      options.action === undefined ? null : await loadAction(context, repository, options.action),
    chosen_profile: options.profile ?? null,
    hold: false,
  };
  const session =
    options.session === undefined
      ? await sessionToJoin(context, repository)
      : await openSession(context, options.session);
  const config = await newConfig(context, repository, choices, session);
  const owner = context.caller?.user;
  return { start: { goal: goal.trim(), repository, owner, config, follows: null }, session };
}

/** The action of the plan's repository, or else of the project that the user is in. */
async function loadAction(
  context: Context,
  repository: string | null,
  name: string,
): Promise<PlanChoices['action']> {
  const own = context.configFiles(repository ?? context.cwd);
  const files = own.hasAction(name) ? own : await currentConfigFiles(context);
  return actionChoice(files, name);
}

/** Refuses a plan that could not run, so that a slip of the hand leaves none behind. */
export async function checkRunnable(context: Context, { start, session }: Draft): Promise<void> {
  const repository = await context.services.openRepository(start.repository ?? context.cwd);
  checkCoherent(start.config.settings);
  await findScope(context.services, repository, unsaved(start));
  requireWorker(start.config);
  await checkWorkers(context, start.config.settings);
  if (session) requireActive(session);
}

/** Refuses a worker that is unknown, or that has no key. On a cluster, keys and functions are the nodes'. */
export async function checkWorkers({ services }: Context, settings: Settings): Promise<void> {
  const { workers, models, agents } = settings;
  const needsKey = !(await services.cluster());
  if (needsKey) checkFunctions(services.functions, settings);
  for (const worker of workers) {
    if (worker.kind === 'model')
      await services.models[needsKey ? 'open' : 'priceOf'](worker.model, models);
    if (worker.kind === 'agent') await services.openOutsideAgent(worker.agent, agents);
  }
}

export async function store(context: Context, { start, session }: Draft): Promise<string> {
  const { repository, owner } = start;
  const kept = context.residence && { kept_until: new Date(Date.now() + KEPT_MS).toISOString() };
  session ??= await context.host.startSession({
    profile: null,
    repository,
    implicit: true,
    owner,
    ...kept,
  });
  const seat = await seatOf(context.services);
  const [id, entry] = [idFor(context.caller, 'plan'), firstEntry({ ...start, seat }, session.id)];
  const summary = { ...reportOf(newPlanRecord(id, entry)), seat };
  await context.services.journal.append(
    { kind: 'plan', id, entries: [entry], summary },
    0,
    NO_FENCE,
  );
  return id;
}

export async function link(context: Context, id: string, resource: string): Promise<PlanView> {
  const plan = await findPlan(context, id);
  const { path: repository } = await context.resources.get(resource);
  const tooLate = new Problem(
    'wrong_state',
    `Plan ${plan.id} has already started, on ${plan.repository}.`,
    `Make another: agents plan create "GOAL" --resource ${resource}`,
  );
  await withPlan(context.services, plan.id, {
    elsewhere: () => Promise.reject(tooLate),
    here: async (writer) => {
      const { origin, status, sessionId } = writer.record;
      if (origin || status.state === 'TERMINATED') throw tooLate;
      if (context.caller) await checkMayMove(context, writer.record, repository);
      const seat = await seatOf(context.services);
      writer.write({ type: 'PLAN_LINKED', data: { session_id: sessionId, repository, seat } });
      await writer.flushed();
    },
  });
  return show(context, plan.id);
}

/** A caller gets no plan by a link that it could not have created there. */
async function checkMayMove(
  context: Context,
  { status: { config }, sessionId }: PlanRecord,
  repository: string,
): Promise<void> {
  const { action } = config;
  const there = action && (await loadAction(context, repository, action.name).catch(() => null));
  if (!isDeepStrictEqual(there, action)) {
    const deed = `bring the action ${action?.name} to a repository that does not have it`;
    requireRights(context.caller, ['commands', 'paths', 'loosen'], deed);
  }
  await newConfig(context, repository, config, await findSession(context, sessionId));
}

function firstEntry(start: Start, sessionId: string): Entry<PlanFact> {
  const data = { ...start, session_id: sessionId };
  return { seq: 1, timeMs: Date.now(), fact: { type: 'PLAN_CREATED', data } };
}

export function unsaved(start: Start): PlanRecord {
  return newPlanRecord(newId(), firstEntry(start, ''));
}
