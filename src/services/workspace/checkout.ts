import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';

import { must } from '../../domain/collections.js';
import { PRODUCT_ENV } from '../git/commits.js';
import type { Git } from '../git/git.js';
import { joinNul } from '../machine/program.js';
import type { ResidentShell } from '../machine/resident-shell.js';
import type { Place } from '../shell/shell.js';
import { capture } from './capture.js';
import type { Supplies } from './dependencies.js';
import { DependencyCopy, SCRATCH_NAMES } from './dependency-copy.js';
import { LentGit } from './lent-git.js';
import type { Origin } from './origin.js';
import { Overlays } from './overlay.js';
import type { Capture } from './workspace.js';

const RESET = `git read-tree --reset -u "$1"; shift; git clean -ffdxq "$@"`;
/** What is named like a cache and is not ignored would be taken for the next user's work. */
const RESET_UNCAPTURED = `${RESET}; git clean -ffdq`;

const SEARCH_PATHS = ['PATH', 'NODE_PATH', 'PYTHONPATH'];

/**
 * A folder that git fills from the user's repository through a private index. It is no `git
 * worktree`: those race on locks, and stay registered in the repository after a crash.
 */
export class Checkout implements Place {
  readonly path: string;
  readonly env: NodeJS.ProcessEnv;
  readonly git: Git;
  readonly shell: ResidentShell;
  readonly #files: Record<'index' | 'excludes', string>;
  readonly #dependencies: DependencyCopy;
  readonly #overlays: Overlays;
  readonly #lentGit: LentGit;
  #excludes = '';
  #isCaptured = false;
  #commit: string | undefined;

  constructor(
    private readonly origin: Origin,
    readonly folder: string,
    private readonly caches: readonly string[],
  ) {
    // Some tools take a project's name from its folder.
    this.path = join(folder, 'tree', basename(origin.git.cwd));
    this.env = environmentIn(this.path, origin.git);
    this.#files = { index: join(folder, 'index'), excludes: join(folder, 'excludes') };
    this.#dependencies = new DependencyCopy(this.path, join(folder, 'stamp'), caches);
    this.#overlays = new Overlays(this.path, join(folder, 'layers'), origin.git.env);
    this.#lentGit = new LentGit(join(this.path, '.git'), origin.borrowedFiles);
    this.git = origin.git
      .at(this.path, { GIT_DIR: origin.gitDir, GIT_WORK_TREE: this.path })
      .withIndex(this.#files.index, [`core.excludesFile=${this.#files.excludes}`]);
    this.shell = this.git.shell(PRODUCT_ENV);
  }

  get launcher(): string[] {
    return this.#overlays.launcher;
  }

  async reset(commit: string, { copied, mounted }: Supplies, emptyCaches = false): Promise<void> {
    const caches = emptyCaches ? [] : this.caches;
    mkdirSync(this.path, { recursive: true });
    await this.#dependencies.dropUnless(emptyCaches ? null : copied);
    this.#ignore([...copied, ...mounted].map(({ path }) => path));
    const standing = [...this.#dependencies.paths, ...mounted.map(({ path }) => path)];
    const kept = [...standing.map(exactPattern), ...caches].map(
      (pattern) => `--exclude=${pattern}`,
    );
    await this.shell.run(this.#isCaptured ? RESET : RESET_UNCAPTURED, [commit, ...kept]);
    this.#isCaptured = false;
    await this.#dependencies.provide(copied);
    await this.#overlays.provide(mounted, emptyCaches ? [] : [...caches, ...SCRATCH_NAMES]);
    this.#lentGit.reset(commit, this.#files.index, this.#excludes);
    this.#commit = commit;
  }

  async capture(ref: string): Promise<Capture | null> {
    const result = await capture(this, must(this.#commit), ref);
    this.#isCaptured = true;
    return result;
  }

  async lendFiles(commit: string, paths: readonly string[]): Promise<string> {
    const folder = join(this.folder, 'originals');
    mkdirSync(folder, { recursive: true });
    const git = this.git
      .at(folder, { GIT_WORK_TREE: folder, GIT_LITERAL_PATHSPECS: '1' })
      .withIndex(join(this.folder, 'no-index'));
    const fromInput = ['--pathspec-from-file=-', '--pathspec-file-nul'];
    await git.run(['restore', `--source=${commit}`, ...fromInput], { input: joinNul(paths) });
    return folder;
  }

  /** Ends the processes that it keeps. */
  async close(): Promise<void> {
    await Promise.all([this.shell.close(), this.#overlays.close()]);
  }

  #ignore(paths: readonly string[]): void {
    const patterns = [this.origin.globalExcludes, ...paths.map(exactPattern)];
    const excludes = `${patterns.join('\n')}\n`;
    if (excludes !== this.#excludes) writeFileSync(this.#files.excludes, excludes);
    this.#excludes = excludes;
  }
}

function exactPattern(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, '\\$&')}`;
}

/** Where the user's environment leads into their checkout, this leads into the workspace first. */
function environmentIn(path: string, { cwd: root, env }: Git): NodeJS.ProcessEnv {
  const moved = (entry: string): string[] =>
    `${entry}/`.startsWith(`${root}/`) ? [path + entry.slice(root.length), entry] : [entry];
  const result: NodeJS.ProcessEnv = { ...env, PWD: path };
  for (const name of SEARCH_PATHS) {
    result[name] &&= result[name].split(delimiter).flatMap(moved).join(delimiter);
  }
  result.VIRTUAL_ENV &&= moved(result.VIRTUAL_ENV)[0];
  return result;
}
