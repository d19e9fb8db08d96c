import { takes, type CallInput, type CallName } from '../../domain/access/calls.js';
import { Problem } from '../../domain/problem.js';
import { isUnderWay } from '../../domain/views/report.js';
import type { PlanView, Runtime, Watch } from '../../index.js';
import { findToken, type CallResult } from '../../runtime.js';
import { SUGGEST_WAIT_MS } from '../suggesting.js';
import { follow, newsOf } from './following.js';
import { Line } from './line.js';

/** The operations that work the same on a server. */
export type Anywhere = Pick<Runtime, 'plans' | 'sessions' | 'events' | 'trust' | 'close'> & {
  triggers: Omit<Runtime['triggers'], 'poll'>;
};

async function connect(url: URL): Promise<Line> {
  // The home's own token is for no other machine.
  const isLocal = ['localhost', '127.0.0.1', '[::1]'].includes(url.hostname);
  const token = await findToken({ inHome: isLocal });
  if (token !== null) return new Line(url, token);
  throw new Problem(
    'bad_input',
    `There is no token for ${url.origin}.`,
    'Set CLEVERAGENTS_TOKEN. The keeper of the server makes one by: agents token create USER',
  );
}

export async function remoteRuntime(url: URL): Promise<Anywhere> {
  const line = await connect(url);
  /** Options also hold what stays here, such as an observer. */
  const ask = <Name extends CallName>(
    name: Name,
    input: CallInput<Name>,
    options: object = {},
  ): Promise<CallResult<Name>> => {
    const stated = Object.entries(options).filter(
      ([key, value]) => takes(name, key) && value !== undefined && !isEmptyTable(value),
    );
    return line.ask(name, { ...Object.fromEntries(stated), ...input });
  };

  const host = async <Name extends CallName>(
    name: Name,
    input: CallInput<Name> & { plan?: string },
    options: Watch & { detach?: boolean; ready?: boolean } = {},
  ): Promise<PlanView> => {
    const before = input.plan === undefined ? null : await ask('plan.show', { plan: input.plan });
    const plan = (await ask(name, input, options)) as PlanView;
    if (options.detach ?? options.ready) return plan;
    return follow(line, plan.id, before?.id === plan.id ? before.seq : 0, options);
  };

  return {
    plans: {
      create: (goal, options) => ask('plan.create', { goal }, options),
      dryRun: (goal, options) => ask('plan.preview', { goal }, options),
      link: (plan, resource) => ask('plan.link', { plan, resource }),
      run: (goal, options) => host('plan.run', { goal }, options),
      start: (plan, options) => host('plan.start', { plan }, options),
      execute: (plan, options) => host('plan.execute', { plan }, options),
      resume: (plan, options) => host('plan.resume', { plan }, options),
      retry: (plan, options) => host('plan.retry', { plan }, options),
      apply: (plan, options) => host('plan.apply', { plan }, options),
      correct: (plan, target, options) => host('plan.correct', { plan, target }, options),
      previewCorrection: (plan, target, options) =>
        ask('plan.preview_correction', { plan, target }, options),
      take: (plan, subplan) => ask('plan.take', { plan, subplan }),
      handBack: (plan, subplan, options) => host('plan.hand_back', { plan, subplan }, options),
      review: (plan, approval) => ask('plan.review', { plan, approval }),
      approve: (plan, options) => ask('plan.approve', { plan }, options),
      reject: (plan, approval, reason) => ask('plan.reject', { plan, approval, reason }),
      dismiss: (plan, finding, reason) => ask('plan.dismiss', { plan, finding, reason }),
      suspend: (plan) => ask('plan.suspend', { plan }),
      cancel: (plan) => ask('plan.cancel', { plan }),
      undo: (plan) => ask('plan.undo', { plan }),
      prune: (options) => ask('plan.prune', {}, options),
      list: () => ask('plan.list', {}),
      show: (plan) => ask('plan.show', { plan }),
      tree: (plan) => ask('plan.tree', { plan }),
      diff: (plan, subplan) => ask('plan.diff', { plan, subplan }),
      decisions: (plan) => ask('plan.decisions', { plan }),
      explain: (plan, target) => ask('plan.explain', { plan, target }),
      findings: (plan) => ask('plan.findings', { plan }),
      async *watchTree(id, signal) {
        const { seq } = await ask('plan.show', { plan: id });
        for await (const { plan, isCaughtUp } of newsOf(line, id, seq, signal)) {
          if (!isCaughtUp) continue;
          yield await ask('plan.tree', { plan: id });
          if (!isUnderWay(plan) && plan.state !== 'CREATE') return;
        }
      },
      async *logs(plan, subplan, { since } = {}) {
        for (;;) {
          const page = await ask('plan.logs', { plan, subplan, since });
          if (page.length === 0) return;
          yield* page;
          since = page.at(-1)?.seq;
        }
      },
    },
    sessions: {
      start: (options) => ask('session.start', {}, options),
      list: (options) => ask('session.list', {}, options),
      show: (session) => ask('session.show', { session }),
      suspend: (session) => ask('session.suspend', { session }),
      stop: (session) => ask('session.stop', { session }),
      async resume(session, options = {}) {
        const view = await ask('session.resume', { session });
        if (options.detach) return view;
        const resumed = view.plans.filter(({ id }) => view.resumed.includes(id));
        await Promise.all(resumed.map(({ id, seq }) => follow(line, id, seq, options)));
        return { ...view, ...(await ask('session.show', { session: view.id })) };
      },
    },
    events: {
      publish: (plan, type, data) => ask('plan.publish', { plan, type, data }),
      async *subscribe(id, { types, since = 0, signal } = {}) {
        await ask('plan.show', { plan: id });
        for await (const { events, plan, isCaughtUp } of newsOf(line, id, since, signal)) {
          yield* events.filter(({ type }) => types?.includes(type) ?? true);
          if (isCaughtUp && plan.state === 'TERMINATED') return;
        }
      },
    },
    trust: { show: (options) => ask('trust.show', {}, options) },
    triggers: {
      list: () => ask('trigger.list', {}),
      suggest: () => line.ask('trigger.suggest', {}, AbortSignal.timeout(SUGGEST_WAIT_MS)),
      dismiss: (trigger) => ask('trigger.dismiss', { trigger }),
      async confirm(trigger, options = {}) {
        const view = await ask('trigger.confirm', { trigger }, options);
        if (!view.plan || options.detach) return view;
        return { ...view, plan: await follow(line, view.plan.id, 0, options) };
      },
    },
    close: () => Promise.resolve(),
  };
}

function isEmptyTable(value: unknown): boolean {
  return JSON.stringify(value) === '{}';
}
