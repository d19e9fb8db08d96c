import { must } from '../../domain/collections.js';
import { messageOf } from '../../domain/problem.js';
import type { Branch, LandingResult } from '../../domain/work.js';
import type { Git } from './git.js';
import type { LandingOptions } from './landing.js';
import { isAncestor, tipOf } from './refs.js';

/** Makes new branches in one transaction. After a crash half-way, a second call makes the rest. */
export async function createBranches(
  git: Git,
  branches: readonly Branch[],
  { planId, finishOnly }: LandingOptions,
): Promise<LandingResult> {
  const missing: Branch[] = [];
  for (const branch of branches) {
    const tip = await tipOf(git, `refs/heads/${branch.name}`);
    if (tip === null) missing.push(branch);
    else if (!(await isAncestor(git, branch.commit, tip))) return { kind: 'missed' };
  }
  if (finishOnly && missing.length === branches.length) return { kind: 'missed' };
  const lines = missing.map(({ name, commit }) => `create refs/heads/${name} ${commit}\n`);
  try {
    const input = `start\n${lines.join('')}commit\n`;
    await git.run(['update-ref', '-m', `agents: plan ${planId}`, '--stdin'], { input });
    return { kind: 'landed', kept: [] };
  } catch (error) {
    return { kind: 'blocked', obstacle: must(messageOf(error).split('\n')[0]) };
  }
}
