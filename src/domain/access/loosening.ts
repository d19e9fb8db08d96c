import { isDeepStrictEqual } from 'node:util';

import type { Profile } from '../gate/profiles.js';
import type { PlanConfig } from '../settings/plan-config.js';
import { validationName, type Settings } from '../settings/schema.js';
import { VM_USES } from '../settings/vm.js';
import { requireRights, type Caller } from './caller.js';

type Limits = Pick<PlanConfig, 'settings' | 'profile'>;

/** `before` is what would hold if the caller had chosen nothing. To be stricter takes no right. */
export function checkNotLoosened(caller: Caller | undefined, before: Limits, after: Limits): void {
  checkProfileKept(caller, before.profile, after.profile);
  const [deed] = [
    ...raisedCaps(before.settings, after.settings),
    ...droppedRules(before.settings, after.settings),
  ];
  if (deed) requireRights(caller, ['loosen'], deed);
}

export function checkProfileKept(
  caller: Caller | undefined,
  before: Profile,
  after: Profile,
): void {
  const every = (profile: Profile): number => profile.max_consecutive_auto_decisions ?? Infinity;
  // One that asks before each leaf and each call leaves no decision for a checkpoint to count.
  const asksAlways = ['leaf', 'call'].every((topic) => after.require_approval_for.includes(topic));
  // Trust can fall to where it asks about everything, as only `manual` does by itself.
  const keepsTrust = before.root !== 'adaptive' || ['adaptive', 'manual'].includes(after.root);
  const isAsStrict =
    keepsTrust &&
    before.require_approval_for.every((topic) => after.require_approval_for.includes(topic)) &&
    (asksAlways || every(after) <= every(before)) &&
    after.confidence_threshold >= before.confidence_threshold &&
    (after.on_critical === 'fail' || before.on_critical !== 'fail');
  if (!isAsStrict)
    requireRights(caller, ['loosen'], `loosen the profile from ${before.name} to ${after.name}`);
}

function raisedCaps(before: Settings, after: Settings): string[] {
  const capsOf = ({ guards, execution }: Settings): Record<string, number> => ({
    ...guards.budget,
    ...guards.tool_limits,
    max_parallel_subplans: execution.max_parallel_subplans,
    subplan_timeout_seconds: execution.subplan_timeout_seconds,
  });
  const caps = capsOf(after);
  return Object.entries(capsOf(before))
    .filter(([name, cap]) => (caps[name] ?? Infinity) > cap)
    .map(([name, cap]) => `raise ${name} above ${cap}`);
}

function droppedRules(before: Settings, after: Settings): string[] {
  const lost = <Rule>(rulesOf: (settings: Settings) => Rule[]): Rule[] =>
    rulesOf(before).filter((rule) => !rulesOf(after).some((one) => isDeepStrictEqual(one, rule)));
  const goal = before.scope.done_when;
  return [
    ...lost(({ validations }) => validations).map(
      (validation) => `replace the validation "${validationName(validation)}"`,
    ),
    ...lost(({ invariants }) => invariants).map(({ name }) => `replace the invariant "${name}"`),
    ...(VM_USES.indexOf(after.vm.use) < VM_USES.indexOf(before.vm.use)
      ? [`lower vm.use from ${before.vm.use}`]
      : []),
    ...(goal !== undefined && goal !== after.scope.done_when ? ['replace scope.done_when'] : []),
  ];
}
