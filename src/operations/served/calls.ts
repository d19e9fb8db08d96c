import { CALLS, checkInput, type CallArguments, type CallName } from '../../domain/access/calls.js';
import { Problem } from '../../domain/problem.js';
import type { Layer } from '../../domain/settings/schema.js';
import type { Context } from '../context.js';
import { publish } from '../events.js';
import { approve, reject, review } from '../plans/approving.js';
import { correct, previewCorrection } from '../plans/correcting.js';
import { create, link } from '../plans/creation.js';
import { diff } from '../plans/diffing.js';
import { decisions, explain } from '../plans/explaining.js';
import { dismiss, findings } from '../plans/findings.js';
import type { ResumeOptions } from '../plans/launching.js';
import { dryRun } from '../plans/previewing.js';
import { tree } from '../plans/reading.js';
import { list, type PlanView } from '../plans/reports.js';
import { retry } from '../plans/retrying.js';
import { apply, execute, resume, run, start } from '../plans/running.js';
import { prune } from '../plans/pruning.js';
import { cancel, suspend } from '../plans/stopping.js';
import { handBack, take } from '../plans/taking.js';
import { undo } from '../plans/undoing.js';
import * as sessions from '../sessions.js';
import * as triggers from '../triggers/triggers.js';
import * as trust from '../trust.js';
import { offer } from './offer.js';
import { logPage, news, standing } from './paging.js';

/** No plan depends on the connection of whoever set it going. */
const detached: ResumeOptions = { detach: true };

/** The answer stands, also where the plan cannot go on just now. */
function goOn(context: Context, plan: PlanView): Promise<PlanView> {
  return resume(context, plan.id, { ...detached, ifAnswered: true }).catch((error: unknown) => {
    if (error instanceof Problem) return { ...plan, next_step: `${error.message}\n${error.hint}` };
    throw error;
  });
}

const operations = {
  'action.list': (context) => offer(context),

  'plan.create': (context, { goal, ...options }) => create(context, goal, options),
  'plan.preview': (context, { goal, ...options }) => dryRun(context, goal, options),
  'plan.run': (context, { goal, ...options }) => run(context, goal, { ...options, ...detached }),
  'plan.link': (context, { plan, resource }) => link(context, plan, resource),
  'plan.start': (context, { plan }) => start(context, plan, detached),
  'plan.execute': (context, { plan, ...options }) =>
    execute(context, plan, { ...options, ...detached }),
  'plan.resume': (context, { plan, ...options }) =>
    resume(context, plan, { ...options, ...detached }),
  'plan.retry': (context, { plan, ...options }) =>
    retry(context, plan, { ...options, ...detached }),
  'plan.apply': (context, { plan, ...options }) =>
    apply(context, plan, {
      ...options,
      ...(options.ready ? { signal: context.residence?.leaving } : detached),
    }),
  'plan.correct': (context, { plan, target, ...options }) =>
    correct(context, plan, target, { ...options, ...detached }),
  'plan.preview_correction': (context, { plan, target, ...options }) =>
    previewCorrection(context, plan, target, options),
  'plan.take': (context, { plan, subplan }) => take(context, plan, subplan),
  'plan.hand_back': (context, { plan, subplan, ...options }) =>
    handBack(context, plan, subplan, { ...options, ...detached }),

  'plan.review': (context, { plan, approval }) => review(context, plan, approval),
  'plan.approve': async (context, { plan, ...options }) =>
    goOn(context, await approve(context, plan, options)),
  'plan.reject': async (context, { plan, approval, reason }) =>
    goOn(context, await reject(context, plan, approval, reason)),
  'plan.dismiss': (context, { plan, finding, reason }) => dismiss(context, plan, finding, reason),
  'plan.publish': (context, { plan, type, data }) => publish(context, plan, type, data),

  'plan.suspend': (context, { plan }) => suspend(context, plan),
  'plan.cancel': (context, { plan }) => cancel(context, plan),
  'plan.undo': (context, { plan }) => undo(context, plan),
  'plan.prune': (context, options) => prune(context, options),

  'plan.list': (context) => list(context),
  'plan.show': (context, { plan }) => standing(context, plan),
  'plan.events': (context, { plan, since, wait_seconds }, signal) =>
    news(context, plan, { since, waitSeconds: wait_seconds }, signal),
  'plan.tree': (context, { plan }) => tree(context, plan),
  'plan.diff': (context, { plan, subplan }) => diff(context, plan, subplan),
  'plan.logs': (context, { plan, subplan, since }) => logPage(context, plan, subplan, since),
  'plan.decisions': (context, { plan }) => decisions(context, plan),
  'plan.explain': (context, { plan, target }) => explain(context, plan, target),
  'plan.findings': (context, { plan }) => findings(context, plan),

  'session.start': (context, options) => sessions.start(context, options),
  'session.list': (context, options) => sessions.list(context, options),
  'session.show': (context, { session }) => sessions.show(context, session),
  'session.suspend': (context, { session }) => sessions.suspend(context, session),
  'session.resume': (context, { session }) => sessions.resume(context, session, detached),
  'session.stop': (context, { session }) => sessions.stop(context, session),

  'trust.show': (context, options) => trust.show(context, options),
  'trigger.list': (context) => triggers.list(context),
  'trigger.suggest': (context, _, signal) => triggers.suggest(context, { signal }),
  'trigger.confirm': (context, { trigger, run }) =>
    triggers.confirm(context, trigger, { run, ...detached }),
  'trigger.dismiss': (context, { trigger }) => triggers.dismiss(context, trigger),
} satisfies { [Name in CallName]: Operation<Name, unknown> };

type Operation<Name extends CallName, Result> = (
  context: Context,
  input: CallArguments<Name>,
  signal: AbortSignal,
) => Promise<Result>;

export type CallResult<Name extends CallName> = Awaited<ReturnType<(typeof operations)[Name]>>;

/** Carries out what a caller has asked for. `signal` only cuts a wait short. */
export async function call<Name extends CallName>(
  context: Context,
  name: Name,
  input: Layer,
  signal: AbortSignal,
): Promise<CallResult<Name>> {
  const checked = checkInput(name, input);
  const operation = operations[name] as Operation<Name, unknown>;
  const work = (): Promise<unknown> => operation(context, checked, signal);
  // An answer adds no plan to those that run, or one that has had its place.
  const isAnswer = name === 'plan.approve' || name === 'plan.reject';
  const { residence } = context;
  const result = residence && CALLS[name].runs ? residence.admit(work, !isAnswer) : work();
  return (await result) as CallResult<Name>;
}
