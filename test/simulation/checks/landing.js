import { junkOf } from '../commands.js';
import { differences, textOf } from '../git.js';
import { ACCOUNTED, ORDER, VALIDATED, WANTED } from './promises.js';

/** The plan is about to move the branch. */
export function checkLanding(run, planId, from, to) {
  const { git, marks, histories, person } = run;
  const [history, before, after] = [histories.get(planId), git.treeOf(from), git.treeOf(to)];
  const added = marks.addedBetween(before, after);
  const stages = history.config.settings.validations.map(({ run }) => run.split(' ')[1]);
  for (const stage of stages.filter((one) => one !== 'leaf' && one !== 'group')) {
    const hasPassed = run.passedTrees.has(`${stage} ${textOf(after)}`);
    run.expect(VALIDATED, hasPassed, `this very tree has passed no ${stage} validation`);
  }
  for (const mark of added) {
    checkMark(run, history, mark, { stages, before });
    history.landed.add(mark);
  }
  const intent = history.types.findLast((type) => /^(APPLY|PIECE)_(INTENDED|ABANDONED)/.test(type));
  run.expect(WANTED, !history.isCancelled, 'a cancelled plan moves the branch');
  run.expect(ORDER, intent?.endsWith('INTENDED'), 'the branch moves with no intent on record');
  const isReleased = !history.isHeld || person.released.has(planId) || intent === 'PIECE_INTENDED';
  run.expect(WANTED, isReleased, 'a plan that ran with --no-apply moves the branch');
  history.hasEnded ||= intent === 'APPLY_INTENDED';
  if (['manual', 'supervised'].includes(history.config.profile.name)) {
    const isForThis = ({ kind, approved, diff }) =>
      kind === 'apply' &&
      approved &&
      (intent === 'PIECE_INTENDED' || differences(git.treeOf(diff.commit), after).length === 0);
    const isApproved =
      history.kinds.has('apply') || [...history.approvals.values()].some(isForThis);
    run.expect(WANTED, isApproved, 'nobody has approved this result');
  }
  for (const path of differences(before, after)) checkKept(run, history, path, before, after);
}

function checkMark(run, history, mark, { stages, before }) {
  const name = `${mark.name} of ${mark.files}`;
  const isSource = run.scenario.files.includes(mark.files[0]);
  for (const stage of stages.filter((one) => isSource && (one === 'leaf' || one === 'group')))
    run.expect(VALIDATED, mark.passed.has(stage), `${name} has passed no ${stage} validation`);
  // A person who takes a leaf over gets its last change, and hands that back with their own.
  if (run.marks.all.some((one) => one.isByHand && one.files.includes(mark.files[0]))) return;
  run.expect(WANTED, !mark.voidBecause, `${name} is applied, though ${mark.voidBecause}`);
  run.expect(WANTED, !mark.isCorrected, `${name} is applied, though it was corrected`);
  run.expect(WANTED, mark.isApproved !== false, `${name} is applied, though it was rejected`);
  // A correction may bring a file back, only for its worker to delete it again.
  const deletes = mark.deletes && before.has(junkOf(mark.files[0]));
  const asks = deletes && ['manual', 'semi-auto'].includes(history.config.profile.name);
  const isApproved = mark.isApproved || history.kinds.has('destructive');
  run.expect(WANTED, !asks || isApproved, `${name} deletes a file, and nobody has approved it`);
}

/** The branch loses nothing, but for what a correction takes back and a worker deletes. */
function checkKept(run, { leaves }, path, before, after) {
  const now = after.get(path)?.split(' ') ?? [];
  const lost =
    before
      .get(path)
      ?.split(' ')
      .filter((word) => word && !now.includes(word)) ?? [];
  const undoes = [...leaves.values()].some(({ start }) => start?.kind === 'undo');
  const isFree = path === 'manifest' || path.startsWith(junkOf(''));
  const isMeant = (word) => isFree || (undoes && word.startsWith('m'));
  run.expect(ACCOUNTED, lost.every(isMeant), `${path} on the branch loses ${lost}`);
}
