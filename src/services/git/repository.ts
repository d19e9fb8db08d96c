import { existsSync } from 'node:fs';

import { must, unique } from '../../domain/collections.js';
import { messageOf, Problem } from '../../domain/problem.js';
import { planRefs } from '../../domain/refs.js';
import type { Landing, LandingResult } from '../../domain/work.js';
import { joinNul, splitNul } from '../machine/program.js';
import { toRaw } from '../machine/raw-paths.js';
import { additionsBetween, type FileAddition } from './additions.js';
import { createBranches } from './branches.js';
import { hasIdentity, privateCommit, userCommits, type CommitDraft } from './commits.js';
import { diffAll } from './deltas.js';
import { Git } from './git.js';
import { land, type LandingOptions } from './landing.js';
import { allFiles, someFiles, type TrackedFile } from './listing.js';
import { compose, mergeOnto, type Composition, type Mergeable } from './merging.js';
import { patchBetween, textBetween } from './patches.js';
import { isPristine } from './pristine.js';
import { projectOf } from './project.js';
import { currentRef, isAncestor, tipOf } from './refs.js';
import { ObjectStore } from './store/object-store.js';
import { tidyPacks } from './store/pack-guards.js';
import { readTexts } from './texts.js';

/** The user's repository. Only `land` changes a branch, the index or a file of theirs. */
export class Repository {
  readonly store: ObjectStore;

  private constructor(readonly git: Git) {
    this.store = new ObjectStore(git);
  }

  /** The repository that holds `folder`. */
  static async open(folder: string, env: NodeJS.ProcessEnv): Promise<Repository> {
    if (!existsSync(folder)) {
      const hint = 'Check the path, or move the repository back there.';
      throw new Problem('bad_input', `The folder ${folder} does not exist.`, hint);
    }
    try {
      const git = new Git(folder, env);
      return new Repository(git.at(await git.text(['rev-parse', '--show-toplevel'])));
    } catch (error) {
      if (error instanceof Problem) throw error;
      if (!/not a git repository|must be run in a work tree/.test(messageOf(error))) {
        throw new Problem('system_failed', messageOf(error), 'Make `git status` work there first.');
      }
      const hint = 'Go to a checkout, or make one: git init && git add -A && git commit';
      throw new Problem('bad_input', `${folder} is not a git repository.`, hint);
    }
  }

  get root(): string {
    return this.git.cwd;
  }

  /** The commit that a plan starts from: the tip of `branch` if that exists, or else of HEAD. */
  async startingPoint(branch: string | undefined): Promise<{ ref: string; base: string }> {
    if (branch !== undefined) await this.#checkBranchName(branch);
    const ref = await currentRef(this.git);
    const base = (branch && (await this.tip(`refs/heads/${branch}`))) ?? (await this.tip('HEAD'));
    if (base) return { ref, base };
    const hint = 'A plan works from the last commit. Make one: git add -A && git commit';
    throw new Problem('bad_input', `The repository ${this.root} has no commit yet.`, hint);
  }

  project(options: { pin: boolean }): Promise<string> {
    return projectOf(this.git, options);
  }

  tip(ref: string): Promise<string | null> {
    return tipOf(this.git, ref);
  }

  currentRef(): Promise<string> {
    return currentRef(this.git);
  }

  /** The names of the local branches. */
  async branches(): Promise<string[]> {
    const list = ['for-each-ref', '--format=%(refname:strip=2)', 'refs/heads'];
    return (await this.git.text(list)).split('\n');
  }

  isAncestor(commit: string, of: string): Promise<boolean> {
    return isAncestor(this.git, commit, of);
  }

  hasIdentity(): Promise<boolean> {
    return hasIdentity(this.git);
  }

  async hasUncommittedWork(): Promise<boolean> {
    return (await this.git.text(['status', '--porcelain', '--', ':!.cleveragents'])) !== '';
  }

  isPristine(commit: string, fileCount: number): Promise<boolean> {
    return isPristine(this.git, commit, fileCount);
  }

  /** The files and symlinks of a commit, or those `among` some. What submodules hold is theirs. */
  files(commit: string, among: readonly string[] = []): Promise<readonly TrackedFile[]> {
    return among.length > 0 ? someFiles(this.git, commit, among) : allFiles(this.git, commit);
  }

  /** All paths of a commit. Without their sizes, git reads none of the files. */
  async paths(commit: string): Promise<string[]> {
    return splitNul(await this.git.text(['ls-tree', '-r', '-z', '--name-only', commit]));
  }

  /** Those of `paths` that git would not add. It gives up on one that lies beyond a symlink. */
  async ignored(paths: readonly string[]): Promise<string[]> {
    const input = joinNul(paths.map((path) => `./${path}`));
    const text = await this.git.text(['check-ignore', '-z', '--stdin'], {
      input,
      okCodes: [0, 1, 128],
    });
    return splitNul(text).map((path) => path.slice(2));
  }

  async changedPaths(from: string, to: string): Promise<string[]> {
    return splitNul(await this.git.text(['diff-tree', '-r', '-z', '--name-only', from, to]));
  }

  async addedPaths(from: string, to: string): Promise<string[]> {
    return splitNul(
      await this.git.text(['diff-tree', '-r', '-z', '--name-only', '--diff-filter=A', from, to]),
    );
  }

  /** Those of the changes that add, alter or delete the path. */
  async writersOf<Entry extends Mergeable>(
    path: string,
    changes: readonly Entry[],
  ): Promise<Entry[]> {
    const diffs = await diffAll(
      this.git,
      changes.map(({ base, commit }) => [base, commit]),
    );
    return changes.filter((_, at) => diffs[at]?.some((delta) => delta.path === path));
  }

  additions(from: string, to: string, withTexts: boolean): Promise<FileAddition[]> {
    return additionsBetween(this.git, from, to, withTexts);
  }

  treeOf(commit: string): Promise<string> {
    return this.git.text(['rev-parse', `${commit}^{tree}`]);
  }

  patch(from: string, to: string): Promise<Buffer> {
    return patchBetween(this.git, from, to);
  }

  diffText(from: string, to: string, among?: readonly string[]): Promise<string> {
    return textBetween(this.git, from, to, among);
  }

  readTexts(
    commit: string,
    paths: readonly string[],
    mostChars: number,
  ): Promise<(string | null)[]> {
    return readTexts(this.git, commit, paths, mostChars);
  }

  /** The commits after `base` up to `head`, oldest first. */
  async commitsBetween(
    base: string,
    head: string,
  ): Promise<{ commit: string; isEmpty: boolean }[]> {
    const list = [
      'rev-list',
      '--reverse',
      '--no-commit-header',
      '--format=%H %T',
      `${base}..${head}`,
    ];
    const commits = (await this.git.text(list)).split('\n').map((line) => line.split(' '));
    const baseTree = await this.treeOf(base);
    return commits.map(([commit, tree], index) => ({
      commit: must(commit),
      isEmpty: tree === (commits[index - 1]?.[1] ?? baseTree),
    }));
  }

  /** `name` is the plan's ref that keeps the result alive. */
  compose<Entry extends Mergeable>(
    planId: string,
    head: string,
    entries: readonly Entry[],
    name = 'head',
  ): Promise<Composition<Entry>> {
    return compose(this.store, { head, ref: `${planRefs(planId)}/${name}` }, entries);
  }

  /** `tip` without what was done between `before` and `after`. */
  async revert(
    tip: string,
    { before, after }: { before: string; after: string },
  ): Promise<{ commit: string } | { conflicts: string[] }> {
    const commit = await privateCommit(this.git, before, after);
    return mergeOnto(this.git, tip, { base: after, commit });
  }

  /** `tip` with these paths as they are in `source`. `ref` keeps it alive. */
  async restore(
    tip: string,
    source: string,
    paths: readonly string[],
    ref: string,
  ): Promise<string> {
    const [all, wanted] = [await this.store.reader.diff(tip, source), new Set(paths.map(toRaw))];
    return this.store.commit(tip, ref, [all.filter(({ path }) => wanted.has(path))]);
  }

  /** Makes the commits that will land, and keeps them alive until they do. */
  async commitAsUser(
    planId: string,
    parent: string,
    drafts: readonly CommitDraft[],
  ): Promise<string> {
    const tip = await userCommits(this.git, parent, drafts);
    await this.keep(planId, 'landing', tip);
    return tip;
  }

  land(landing: Landing, options: LandingOptions): Promise<LandingResult> {
    return landing.branches
      ? createBranches(this.git, landing.branches, options)
      : land(this.git, landing, options);
  }

  async keep(planId: string, name: string, commit: string): Promise<void> {
    await this.git.run(['update-ref', `${planRefs(planId)}/${name}`, commit]);
  }

  /** The plans that have refs here. */
  async planIds(): Promise<string[]> {
    const names = await this.git.text([
      'for-each-ref',
      '--format=%(refname:strip=2)',
      planRefs(''),
    ]);
    return unique(names.match(/^[^/\n]+/gm) ?? []);
  }

  async dropRefs(planId: string): Promise<void> {
    const list = ['for-each-ref', '--format=delete %(refname)', planRefs(planId)];
    const input = (await this.git.run(list)).bytes.toString();
    await this.git.run(['update-ref', '--stdin'], { input });
  }

  /** Deletes what hosts that were killed have left among its packs. */
  tidy(): Promise<void> {
    return tidyPacks(this.git);
  }

  /** Ends the processes that it keeps. It can be used again. */
  close(): Promise<void> {
    return this.store.close();
  }

  async #checkBranchName(branch: string): Promise<void> {
    const isValid = (await this.git.find(['check-ref-format', `refs/heads/${branch}`])) !== null;
    if (isValid && branch !== 'HEAD' && !branch.startsWith('-')) return;
    const hint = 'Use letters, digits, dashes and slashes.';
    throw new Problem('bad_input', `"${branch}" cannot be the name of a branch.`, hint);
  }
}
