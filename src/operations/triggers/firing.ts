import { LOCAL_USER, type Caller } from '../../domain/access/caller.js';
import { unique } from '../../domain/collections.js';
import { Problem } from '../../domain/problem.js';
import { mergeLayers } from '../../domain/settings/layers.js';
import { withPlanNoted } from '../../domain/triggers/rules.js';
import { currentRepository, type Context } from '../context.js';
import { newConfig } from '../plans/configuring.js';
import { checkRunnable, draft, store, type Draft } from '../plans/creation.js';
import { lacksHere, repositoryOf, revise, type Found } from './finding.js';

/** A trigger's request, checked as if its user had made it just now. */
export async function draftOf(context: Context, found: Found): Promise<Draft> {
  const { root, trigger } = found;
  const { goal, apply, ...options } = trigger.action;
  await checkOffered(context, root);
  await checkPresent(context, found);
  const plan = await draft({ ...context, cwd: root }, goal, options);
  plan.start.config.hold = !apply;
  plan.start.trigger = { id: trigger.id, unasked: false };
  await checkRunnable(context, plan);
  return plan;
}

/** The same on a new branch. That is the server's choice, and takes no right of the user's. */
export async function unaskedDraftOf(context: Context, found: Found): Promise<Draft> {
  const { id, activations } = found.trigger;
  const caller = await standInFor(context, found.user);
  await checkSameHistory(context, found);
  const { start, session } = await draftOf({ ...context, caller }, found);
  const apply = { branch: `agents-trigger/${id}-${activations + 1}`, split: 'none' };
  const options = mergeLayers(start.config.options, { apply });
  const choices = { ...start.config, options, hold: false };
  const config = await newConfig(context, found.root, choices, session);
  // The checkout may have changed while its files were read. The next round looks again.
  if ((await lacksHere(context, found)).length > 0)
    throw new Problem('unavailable', `The checkout in ${found.root} has changed.`, 'Try again.');
  // With an owner, a server goes on with it after a crash or an approval.
  return {
    start: { ...start, config, owner: found.user, trigger: { id, unasked: true } },
    session,
  };
}

/** The trigger knows of the plan before that runs, and so never takes its commits for news. */
export async function storeFor(context: Context, found: Found, plan: Draft): Promise<string> {
  const id = await store(context, plan);
  await revise(context, found, (trigger) => withPlanNoted(trigger, id));
  return id;
}

/** A trigger outlasts no right that its user has lost. */
async function standInFor({ tokens }: Context, user: string): Promise<Caller | undefined> {
  if (user === LOCAL_USER) return undefined;
  const grants = (await tokens.list()).filter((grant) => grant.user === user);
  if (grants.length > 0) return { user, rights: unique(grants.flatMap(({ rights }) => rights)) };
  throw new Problem('forbidden', `${user} has no token here.`, `agents token create ${user}`);
}

/** A plan with no repository would run in whichever its user is in. */
async function checkPresent(context: Context, found: Found): Promise<void> {
  if (await repositoryOf(context, found)) return;
  const { root, trigger } = found;
  const message = `The project of trigger ${trigger.id} is no longer in ${root}.`;
  const hint = `Confirm it where the project is now. Or: agents trigger dismiss ${trigger.id}`;
  throw new Problem('wrong_state', message, hint);
}

/** The history may have been replaced, or this may be a clone that is behind. */
async function checkSameHistory({ services }: Context, { root, trigger }: Found): Promise<void> {
  if (await (await services.openRepository(root)).tip(trigger.anchor)) return;
  const message = `${root} lacks the commit ${trigger.anchor}, at which it was last seen.`;
  throw new Problem(
    'wrong_state',
    message,
    `Run it there once: agents trigger confirm ${trigger.id}`,
  );
}

async function checkOffered(context: Context, root: string): Promise<void> {
  const { caller, resources } = context;
  if (!caller || root === (await currentRepository(context))) return;
  if ((await resources.list()).some(({ path }) => path === root)) return;
  const hint = 'Its keeper can offer it: agents resource add NAME PATH';
  throw new Problem('forbidden', 'The server does not offer the trigger’s repository.', hint);
}
