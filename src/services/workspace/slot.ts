import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

import { singleQuote } from '../../domain/wording.js';
import type { Git } from '../git/git.js';
import { writeOut } from '../git/texts.js';
import type { Place } from '../shell/shell.js';
import { recommit } from './capture.js';
import type { Supplies } from './dependencies.js';
import type { Origin } from './origin.js';
import { environmentIn } from './search-paths.js';
import type { Capture } from './workspace.js';

/**
 * A folder that serves as one workspace after another, always at the same path. Git works on it
 * from the user's repository, through a private index. It is no `git worktree`: those race on
 * locks, and stay registered in the repository after a crash.
 */
export abstract class Slot implements Place {
  abstract readonly launcher: readonly string[];
  readonly stages: Place['stages'];
  abstract readonly view: string;
  /** What it was last reset to. */
  protected abstract readonly commit: string;
  /** Holds `path` and nothing else. */
  readonly tree: string;
  readonly path: string;
  readonly env: NodeJS.ProcessEnv;
  readonly git: Git;
  readonly indexFile: string;
  #excludes = '';

  constructor(
    readonly origin: Origin,
    readonly folder: string,
    protected readonly caches: readonly string[],
  ) {
    this.tree = join(folder, 'tree');
    // Some tools take a project's name from its folder.
    this.path = join(this.tree, basename(origin.git.cwd));
    this.env = environmentIn(this.path, origin.git);
    this.indexFile = join(folder, 'index');
    this.git = origin.git
      .at(this.path, { GIT_DIR: origin.gitDir, GIT_WORK_TREE: this.path, GIT_INDEX_VERSION: '2' })
      .withIndex(this.indexFile, [`core.excludesFile=${join(folder, 'excludes')}`]);
  }

  /** Makes it hold `commit`, the dependencies, its caches and nothing else. */
  abstract reset(commit: string, supplies: Supplies, emptyCaches?: boolean): Promise<void>;

  /** Commits how it differs from `commit`. */
  protected abstract commitWrites(ref: string): Promise<Capture | null>;

  /** Lets the next reset go by what the last capture has found, since nothing was written after it. */
  trustCapture?(): void;

  abstract liftLimit(output: string): Promise<boolean>;

  /** Ends the processes that it keeps. */
  abstract close(): Promise<void>;

  /** The same without waiting for their work, which fails. The slot is of no use afterwards. */
  abstract kill(): Promise<void>;

  async capture(ref: string, onto = this.commit): Promise<Capture | null> {
    const capture = await this.commitWrites(ref);
    if (onto === this.commit) return capture;
    return recommit(this.origin.store, capture?.commit ?? this.commit, { onto, ref });
  }

  async lendFiles(commit: string, paths: readonly string[]): Promise<string> {
    const folder = join(this.folder, 'originals');
    mkdirSync(folder, { recursive: true });
    const git = this.git.at(folder, { GIT_WORK_TREE: folder });
    await writeOut(git.withIndex(join(this.folder, 'no-index')), commit, paths);
    return folder;
  }

  /** Hides the dependencies from `git`. Returns the rules, for the workspace's own `.git`. */
  protected ignore({ copied, mounted }: Supplies): string {
    const patterns = [...copied, ...mounted].map(({ path }) => exactPattern(path));
    const excludes = `${[this.origin.globalExcludes, ...patterns].join('\n')}\n`;
    if (excludes !== this.#excludes) writeFileSync(join(this.folder, 'excludes'), excludes);
    return (this.#excludes = excludes);
  }
}

export function exactPattern(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, '\\$&')}`;
}

/** Options for a git command in a script. */
export function excluding(patterns: readonly string[]): string {
  return patterns.map((pattern) => singleQuote(`--exclude=${pattern}`)).join(' ');
}
