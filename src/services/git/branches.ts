import { must } from '../../domain/collections.js';
import type { Branch, LandingResult } from '../../domain/work.js';
import type { Git } from './git.js';
import type { LandingOptions } from './landing.js';
import { Permit } from './permit.js';
import { isAncestor, tipOf } from './refs.js';

/** Makes new branches in one transaction. After a crash half-way, a second call makes the rest. */
export async function createBranches(
  git: Git,
  branches: readonly Branch[],
  { planId, finishOnly }: LandingOptions,
): Promise<LandingResult> {
  const permit = new Permit(git, planId, must(branches.at(-1)).commit);
  if (finishOnly) await permit.withdraw();
  const missing: Branch[] = [];
  for (const branch of branches) {
    const tip = await tipOf(git, `refs/heads/${branch.name}`);
    if (tip === null) missing.push(branch);
    else if (!(await isAncestor(git, branch.commit, tip))) return { kind: 'missed' };
  }
  const hasBegun = missing.length < branches.length;
  if (finishOnly && !hasBegun) return { kind: 'missed' };
  // What has begun is finished, whoever has given it up.
  if (hasBegun) await permit.grant();
  const updates = missing.map(({ name, commit }) => `create refs/heads/${name} ${commit}`);
  return (await permit.move(updates)) ?? { kind: 'landed', kept: [] };
}
