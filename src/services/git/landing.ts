import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { must } from '../../domain/collections.js';
import { messageOf, Problem } from '../../domain/problem.js';
import { branchName, listSome } from '../../domain/wording.js';
import type { Landing, LandingResult } from '../../domain/work.js';
import { splitNul } from '../machine/program.js';
import { diffAll, isSameVersion, type Delta } from './deltas.js';
import type { Git } from './git.js';
import { Permit } from './permit.js';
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
  const permit = new Permit(git, planId, to);
  if (finishOnly) await permit.withdraw();
  const tip = await tipOf(git, ref);
  const hasMoved = tip !== null && tip !== from && (await leadsTo(git, to, tip));
  if (!hasMoved && (tip !== from || finishOnly)) return { kind: 'missed' };

  const holder = from === null ? null : await holderOf(git, ref);
  const { deltas, lost } = holder
    ? await deltasToShow(git, must(from), to, hasMoved ? tip : to)
    : { deltas: [], lost: [] };
  const checkout = holder && new UserCheckout(holder.git, holder.gitDir, deltas, planId);
  if (!hasMoved) {
    const obstacle = checkout && (await findObstacle(checkout, holder));
    const refusal: LandingResult | null = obstacle
      ? { kind: 'blocked', obstacle }
      : await permit.move([from === null ? `create ${ref} ${to}` : `update ${ref} ${to} ${from}`]);
    if (refusal) {
      await permit.withdraw();
      if ((await tipOf(git, ref)) === from) return refusal;
      // The git of a host that was killed or replaced may have made this very move meanwhile.
      return land(git, { ref, from, to }, { planId, finishOnly: true });
    }
  }
  try {
    const kept = checkout && !holder.isRebasing ? await checkout.update() : [];
    return { kind: 'landed', kept: [...lost, ...kept] };
  } catch (error) {
    throw new Problem(
      'checkout_unfinished',
      `${branchName(ref)} has the new commit, but your files do not yet: ${messageOf(error)}`,
      `Commit nothing yet. Once that is put right, repeat the command, or: agents plan resume ${planId}`,
    );
  }
}

/** No ref keeps the commit of a landing that was given up, so `git gc` may have taken it. */
async function leadsTo(git: Git, commit: string, tip: string): Promise<boolean> {
  return (await tipOf(git, commit)) !== null && isAncestor(git, commit, tip);
}

/**
 * What the checkout has to follow. A commit that the user made after a kill may have changed some of
 * those paths again, or have taken them back, since the index was still the old one. They are `lost`.
 */
async function deltasToShow(
  git: Git,
  from: string,
  to: string,
  tip: string,
): Promise<{ deltas: Delta[]; lost: string[] }> {
  const [landed = []] = await diffAll(git, [[from, to]]);
  const [later = []] = tip === to ? [] : await diffAll(git, [[to, tip]]);
  const now = new Map(later.map(({ path, after }) => [path, after]));
  const isBack = ({ path, before }: Delta): boolean =>
    now.has(path) && isSameVersion(now.get(path) ?? null, before);
  return {
    deltas: landed.filter(({ path }) => !now.has(path)),
    lost: landed.filter(isBack).map(({ path }) => path),
  };
}

/** A checkout that has the branch in hand. */
interface Holder {
  git: Git;
  gitDir: string;
  isRebasing: boolean;
}

async function holderOf(git: Git, ref: string): Promise<Holder | null> {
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

async function operationIn(git: Git, gitDir: string): Promise<string | undefined> {
  const hasReftable = existsSync(join(gitDir, 'reftable'));
  for (const [marker, operation] of Object.entries(OPERATIONS)) {
    // A reftable holds some of them as refs, which are no files.
    const isRef = hasReftable && marker.endsWith('_HEAD') && (await tipOf(git, marker)) !== null;
    if (isRef || existsSync(join(gitDir, marker))) return operation;
  }
  return undefined;
}

async function findObstacle(
  checkout: UserCheckout,
  { git, gitDir, isRebasing }: Holder,
): Promise<string | null> {
  const operation = isRebasing ? 'a rebase' : await operationIn(git, gitDir);
  if (operation) return `${operation} is in progress in ${git.cwd}`;
  if (await checkout.isIndexLocked()) return `another git holds ${join(gitDir, 'index.lock')}`;
  const collisions = await checkout.collisions();
  return collisions.length > 0 ? `there is uncommitted work in ${listSome(collisions, 25)}` : null;
}
