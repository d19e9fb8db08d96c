import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { must } from '../../domain/collections.js';
import { messageOf } from '../../domain/problem.js';
import { listSome } from '../../domain/wording.js';
import type { Landing, LandingResult } from '../../domain/work.js';
import { splitNul } from '../machine/program.js';
import { diffAll } from './deltas.js';
import type { Git } from './git.js';
import { currentRef, isAncestor, tipOf } from './refs.js';
import { UserCheckout } from './user-checkout.js';

const OPERATIONS = {
  MERGE_HEAD: 'a merge',
  CHERRY_PICK_HEAD: 'a cherry-pick',
  REVERT_HEAD: 'a revert',
  'rebase-apply': 'git am',
};

export interface LandingOptions {
  planId: string;
  /** Complete a move that was begun, and begin none. */
  finishOnly: boolean;
}

/**
 * Moves a branch, and the checkout that shows it. The ref update is the one step that decides:
 * before it nothing has changed, and after it a second call finishes the rest.
 */
export async function land(
  git: Git,
  { ref, from, to }: Landing,
  { planId, finishOnly }: LandingOptions,
): Promise<LandingResult> {
  const tip = await tipOf(git, ref);
  if (tip !== from && tip !== to) {
    const hasLanded = tip !== null && (await isAncestor(git, to, tip));
    return hasLanded ? { kind: 'landed', kept: [] } : { kind: 'missed' };
  }
  if (tip === from && finishOnly) return { kind: 'missed' };

  const place = from === null ? null : await placeOf(git, ref);
  const deltas = place ? must((await diffAll(git, [[must(from), to]]))[0]) : [];
  const checkout = place && new UserCheckout(place.git, place.gitDir, deltas, planId);
  if (tip === from) {
    const obstacle = checkout && (await findObstacle(checkout, place));
    if (obstacle) return { kind: 'blocked', obstacle };
    try {
      await git.run(['update-ref', '-m', `agents: plan ${planId}`, ref, to, from ?? '']);
    } catch (error) {
      if ((await tipOf(git, ref)) !== from) return { kind: 'missed' };
      return { kind: 'blocked', obstacle: must(messageOf(error).split('\n')[0]) };
    }
  }
  return { kind: 'landed', kept: checkout && !place.isRebasing ? await checkout.update() : [] };
}

/** A checkout that has the branch in hand. */
interface Place {
  git: Git;
  gitDir: string;
  isRebasing: boolean;
}

async function placeOf(git: Git, ref: string): Promise<Place | null> {
  const listing = splitNul(await git.text(['worktree', 'list', '--porcelain', '-z']));
  const listed = listing.flatMap((line) => /^worktree (.*)/s.exec(line)?.[1] ?? []);
  // The list names bare repositories too, and for a submodule the folder of its metadata.
  const others = ref === 'HEAD' ? [] : listed.filter((path) => existsSync(join(path, '.git')));
  for (const path of new Set([git.cwd, ...others])) {
    const there = git.at(path);
    const gitDir = await there.text(['rev-parse', '--absolute-git-dir']);
    const hasRef = ref === 'HEAD' || ref === (await currentRef(there));
    const rebased = rebasedRef(gitDir);
    const isRebasing = rebased === ref || (hasRef && rebased !== undefined);
    if (hasRef || isRebasing) return { git: there, gitDir, isRebasing };
  }
  return null;
}

function rebasedRef(gitDir: string): string | undefined {
  const paths = ['rebase-merge', 'rebase-apply'].map((name) => join(gitDir, name, 'head-name'));
  const path = paths.find(existsSync);
  return path && readFileSync(path, 'utf8').trim();
}

async function findObstacle(
  checkout: UserCheckout,
  { git, gitDir, isRebasing }: Place,
): Promise<string | null> {
  const marked = Object.entries(OPERATIONS).find(([marker]) => existsSync(join(gitDir, marker)));
  const operation = isRebasing ? 'a rebase' : marked?.[1];
  if (operation) return `${operation} is in progress in ${git.cwd}`;
  if (await checkout.isIndexLocked()) return `another git holds ${join(gitDir, 'index.lock')}`;
  const collisions = await checkout.collisions();
  return collisions.length > 0 ? `there is uncommitted work in ${listSome(collisions, 25)}` : null;
}
