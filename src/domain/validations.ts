import { runsOncePerFile, usesPaths } from './placeholders.js';
import { checkOf, enforced } from './prevention/invariants.js';
import {
  validationName,
  validationSchema,
  type Settings,
  type Validation,
} from './settings/schema.js';
import type { Leaf } from './work.js';

const at = (settings: Settings, ...stages: Validation['when'][]): Validation[] =>
  settings.validations.filter(({ when }) => stages.includes(when));

const isBatched = ({ batch, run }: Validation): boolean =>
  batch && run !== undefined && usesPaths(run) && !runsOncePerFile(run);

/** Whether it judges the paths of some changes, and not the whole tree. */
export function judgesPaths({ run, when }: Validation): boolean {
  return run === undefined ? when === 'leaf' || when === 'group' : usesPaths(run);
}

export const isExpectedToFail = ({ baseline }: Validation): boolean => baseline === 'fail';

/** Which of a plan's validations run when. */
export const validationsFor = {
  /** One that takes paths or a group's name judges changes, and there are none yet. */
  baseline: (settings: Settings): Validation[] =>
    [...settings.validations, ...enforced(settings, 'change').flatMap(checkOf)].filter(
      (one) =>
        one.baseline !== 'skip' && !judgesPaths(one) && !one.run?.includes('CLEVERAGENTS_GROUP'),
    ),

  attempt: (settings: Settings): Validation[] =>
    at(settings, 'leaf').filter((validation) => !isBatched(validation)),

  /** Leaf validations that the merge queue runs, for many leaves at once. */
  screening: (settings: Settings): Validation[] => at(settings, 'leaf').filter(isBatched),

  leaf: (settings: Settings): Validation[] => at(settings, 'leaf'),

  group: (settings: Settings): Validation[] => at(settings, 'group'),

  merge: (settings: Settings): Validation[] => at(settings, 'merge'),

  final: (settings: Settings): Validation[] => at(settings, 'final'),

  /** A repair hears at once whether the result would now pass. */
  repair: ({ validations }: Settings, { repair }: Leaf): Validation[] =>
    repair
      ? validations.filter(
          (one) => one.when === 'final' || validationName(one) === repair.validation,
        )
      : [],

  /** For a part of the result that is applied by itself, and that need not be complete. */
  part: (settings: Settings, ...stages: ('merge' | 'final')[]): Validation[] =>
    at(settings, ...stages).filter((validation) => !isExpectedToFail(validation)),
};

/** Whether anything stands between a bad change and the branch. */
export function isJudged({ scope, validations }: Settings): boolean {
  return scope.done_when !== undefined || validations.some(({ required }) => required);
}

/** A leaf's goal is run as a validation is. */
export function goalOf({ scope: { done_when: run } }: Settings): Validation | null {
  return run === undefined ? null : validationSchema.parse({ run, when: 'leaf' });
}
