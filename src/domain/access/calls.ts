import { z } from 'zod';

import { Problem } from '../problem.js';
import { checkLayer } from '../settings/layers.js';
import type { Layer } from '../settings/schema.js';

export const MAX_WAIT_SECONDS = 3600;

/** `adds` can lose nothing. `alters` can move a branch, or drop work. */
export type Effect = 'reads' | 'adds' | 'alters';

export interface CallSpec<Shape extends z.ZodRawShape = z.ZodRawShape> {
  description: string;
  effect: Effect;
  /** It sets a plan going, and answers as soon as that is under way. */
  runs: boolean;
  input: z.ZodObject<Shape, z.core.$strict>;
}

const spec =
  (effect: Effect, runs = false) =>
  <Shape extends z.ZodRawShape>(description: string, shape: Shape): CallSpec<Shape> => ({
    description,
    effect,
    runs,
    input: z.strictObject(shape),
  });
const [reads, adds, alters, runs] = [
  spec('reads'),
  spec('adds'),
  spec('alters'),
  spec('alters', true),
];

const name = (what: string): z.ZodString => z.string().max(4096).describe(what);
const flag = (what: string): z.ZodOptional<z.ZodBoolean> => z.boolean().optional().describe(what);

const plan = name('The id of the plan, or a prefix of it.');
const session = name('The id of a session.').optional();
const subplan = name('The id of a subplan, or one of its files.');
const target = name('The id of a decision or a subplan, or a file.');
const trigger = name('The id of a trigger, or a prefix of it.');
const approval = name('Its id. It may be left out while only one is pending.').optional();
const reason = z.string().optional().describe('Why.');
const since = z.int().min(0).default(0).describe('Only what comes after the event with this seq.');
const waitSeconds = z.number().min(0).max(MAX_WAIT_SECONDS);

const amending = {
  profile: name(
    'When to ask a person: manual, supervised, semi-auto, auto or adaptive.',
  ).optional(),
  settings: z
    .record(z.string(), z.unknown())
    .optional()
    .describe(
      'Settings in the shape of config.toml, such as {"execution": {"fail_fast": false}}. With the ' +
        'rights for it: {"scope": {"include": ["src/**"]}, "workers": [{"run": "fix {file}"}], ' +
        '"validations": [{"run": "npm test"}]}.',
    ),
};
const creating = {
  goal: z.string().describe('What the change is for. It becomes the commit message.'),
  action: name('The stored recipe to follow.').optional(),
  resource: name('A registered repository, in place of the default one.').optional(),
  session,
  ...amending,
};
const resuming = { ...amending, apply: flag('False stops the plan when its result is ready.') };
const pilot = z.int().min(1).optional().describe('Run this many varied leaves, then wait.');
const correcting = {
  plan,
  target: name('The id of a decision, a subplan or a cause of failure, or a file.'),
  ...resuming,
  mode: z
    .enum(['revert', 'append'])
    .optional()
    .describe('`revert`, the default, does the work again. `append` adds a fix on top.'),
  guidance: z.string().optional().describe('What to do differently.'),
};

/** All that a caller can ask for. A2A, MCP and `--server` share these names and their inputs. */
export const CALLS = {
  'action.list': reads('List the actions and repositories to choose from, and your rights.', {}),

  'plan.create': adds('Store a plan. Nothing runs yet.', creating),
  'plan.preview': reads('Show the tree that a plan would have, and its cost.', creating),
  'plan.run': runs(
    'Create a plan and execute it: split the change, run the parts side by side, and commit what passes validation.',
    { ...creating, ...resuming, pilot },
  ),
  'plan.link': adds('Choose the repository of a plan that has not started.', {
    plan,
    resource: name('A registered repository.'),
  }),
  'plan.start': spec('adds', true)("Build a plan's tree, then wait.", { plan }),
  'plan.execute': runs('Run a stored plan through to Apply.', {
    plan,
    ...resuming,
    session,
    pilot,
  }),
  'plan.resume': runs('Go on with a plan that stopped. No finished leaf runs again.', {
    plan,
    ...resuming,
    ifAnswered: flag('Only if it waited for approval, and has had an answer.'),
  }),
  'plan.retry': runs('Run failed and cancelled leaves again; for an ended plan, as a new plan.', {
    plan,
    ...resuming,
    subplans: z
      .array(subplan)
      .optional()
      .describe('Also causes of failure. Without any, all that failed.'),
  }),
  'plan.apply': runs("Commit a result that was held back to the plan's branch.", {
    plan,
    ...amending,
    ready: flag('Apply only what is merged so far, and leave the plan as it is.'),
  }),
  'plan.correct': runs('Redo or fix one part of a plan, and keep the rest.', correcting),
  'plan.preview_correction': reads('List what a correction would redo and keep.', correcting),
  'plan.take': alters('Take a leaf over, in a folder where the plan is kept.', { plan, subplan }),
  'plan.hand_back': runs('Submit the work in that folder.', { plan, subplan, ...resuming }),

  'plan.review': reads('Show the command or the diff that an approval is about.', {
    plan,
    approval,
  }),
  'plan.approve': runs('Approve what a plan asks, and go on.', {
    plan,
    approval,
    all: flag('All that are pending now.'),
    alike: flag('Also all of the same kind, now and later.'),
  }),
  'plan.reject': runs('Reject what a plan asks, and go on.', { plan, approval, reason }),
  'plan.dismiss': adds('Mark a finding as a false positive.', {
    plan,
    reason,
    finding: name('Its id.'),
  }),
  'plan.publish': adds('Add an event of your own to a plan.', {
    plan,
    type: name('Any but the built-in ones.'),
    data: z.unknown().optional(),
  }),

  'plan.suspend': adds('Pause a plan. Its finished work is kept.', { plan }),
  'plan.cancel': alters('End a plan for good, without applying anything.', { plan }),
  'plan.undo': alters('Take an applied plan back, with a new commit.', { plan }),
  'plan.prune': alters('Delete the refs and the logs of your plans that have ended.', {
    all: flag('Also constrained plans, and on a cluster those of other machines.'),
  }),

  'plan.list': reads('List your plans, newest first.', {}),
  'plan.show': reads('Say where a plan stands, what failed, and what to do next.', { plan }),
  'plan.events': reads("A page of a plan's events, with its report.", {
    plan,
    since,
    wait_seconds: waitSeconds.default(0).describe('How long to wait for the first of them.'),
  }),
  'plan.tree': reads("Show a plan's subplans and their states.", { plan }),
  'plan.diff': reads('Show what is merged so far, or the change of one part, as a patch.', {
    plan,
    subplan: target.optional(),
  }),
  'plan.logs': reads('Show what happened, with the output of the commands.', {
    plan,
    since,
    subplan: subplan.optional(),
  }),
  'plan.decisions': reads("List a plan's decisions, with their reasons.", { plan }),
  'plan.explain': reads('Say why a decision, a subplan or a file is as it is.', { plan, target }),
  'plan.findings': reads('List what error prevention has found.', { plan }),

  'session.start': adds('Start a session, which your next plans join.', {
    profile: amending.profile,
  }),
  'session.list': reads('List your sessions.', { all: flag('Also those that have stopped.') }),
  'session.show': reads('Show a session and its plans.', { session }),
  'session.suspend': adds('Pause a session and its plans.', { session }),
  'session.resume': runs('Go on with a session and its plans.', { session }),
  'session.stop': alters('End a session, and cancel its unfinished plans.', { session }),

  'trust.show': reads('Show your trust in each domain, and what would raise it.', {
    domain: name('Only this one.').optional(),
  }),
  'trigger.list': reads('List the triggers that your repeated requests have made.', {}),
  'trigger.suggest': adds('Give a trigger that is due, once for each occasion.', {}),
  'trigger.confirm': runs("Run a trigger's request, and add 0.1 to its confidence.", {
    trigger,
    run: flag('False only adds to its confidence.'),
  }),
  'trigger.dismiss': alters("Take 0.15 from a trigger's confidence.", { trigger }),
};

export type CallName = keyof typeof CALLS;
export type CallInput<Name extends CallName> = z.input<(typeof CALLS)[Name]['input']>;
export type CallArguments<Name extends CallName> = z.output<(typeof CALLS)[Name]['input']>;

export function callNamed(name: unknown): CallName {
  if (typeof name === 'string' && Object.hasOwn(CALLS, name)) return name as CallName;
  const hint = `There are: ${Object.keys(CALLS).join(', ')}.`;
  throw new Problem('bad_input', `There is no operation ${JSON.stringify(name)}.`, hint);
}

/** Whether its result is a plan's report. */
export function givesPlan(name: CallName): boolean {
  const others = ['create', 'link', 'show', 'suspend', 'cancel', 'undo'].map(
    (verb) => `plan.${verb}`,
  );
  return name.startsWith('plan.') && (CALLS[name].runs || others.includes(name));
}

export function takes(name: CallName, key: string): boolean {
  return key in CALLS[name].input.shape;
}

export function checkInput<Name extends CallName>(name: Name, input: Layer): CallArguments<Name> {
  const { input: schema }: CallSpec = CALLS[name];
  const hint = `It takes: ${Object.keys(schema.shape).join(', ') || 'nothing'}.`;
  return checkLayer(input, schema, name, hint) as CallArguments<Name>;
}
