import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { must } from '../../domain/collections.js';
import { PRODUCT_ENV } from '../git/commits.js';
import { indexInfo, parseDiffs, RAW_DIFF } from '../git/deltas.js';
import { describeChange, withoutPhantoms } from './capture.js';
import type { Supplies } from './dependencies.js';
import { DependencyCopy } from './dependency-copy.js';
import { LentGit } from './lent-git.js';
import { exactPattern, excluding, Slot } from './slot.js';
import type { Capture } from './workspace.js';

/** Git checks each file against each path that it is given. */
const PATHS_PER_CLEAN = 1000;

/** An earlier capture must not decide which files are tracked, and so which may be ignored. */
const ADD_AGAIN = 'git read-tree --reset "$1"; git add --all';

/** Prints how the index differs from the base and then, unless it does not, the commit of it. */
const COMMIT = `git diff-index --cached --exit-code ${RAW_DIFF.join(' ')} "$1" && exit
  tree=$(git write-tree)
  git commit-tree "$tree" -p "$1" -m change`;

/** A slot of plain files, with a copy of every dependency. Git looks at all of them at each step. */
export class Checkout extends Slot {
  readonly launcher = [];
  readonly view = this.path;
  readonly #shell = this.git.shell(PRODUCT_ENV);
  readonly #dependencies = new DependencyCopy(this.path, join(this.folder, 'stamp'), this.caches);
  readonly #lentGit = new LentGit(join(this.path, '.git'), this.origin.borrowedFiles);
  #cleanScript = '';
  #isCaptured = false;
  #commit: string | undefined;

  protected get commit(): string {
    return must(this.#commit);
  }

  async reset(commit: string, supplies: Supplies, emptyCaches = false): Promise<void> {
    const caches = emptyCaches ? [] : this.caches;
    mkdirSync(this.path, { recursive: true });
    await this.#dependencies.dropUnless(emptyCaches ? null : supplies.copied);
    const excludes = this.ignore(supplies);
    const kept = this.#dependencies.paths.map(exactPattern);
    // One argument has room for 128 KiB, and there may be thousands of dependencies.
    const cleaner = join(this.folder, 'clean');
    const script = cleanBut([...kept, ...caches]);
    if (script !== this.#cleanScript) writeFileSync(cleaner, (this.#cleanScript = script));
    await this.#shell.run(resetBut(kept), [commit, cleaner]);
    this.#isCaptured = false;
    await this.#dependencies.provide(supplies.copied);
    this.#lentGit.reset(commit, this.indexFile, excludes);
    this.#commit = commit;
  }

  /** Its `.git` is the last thing that a reset makes. */
  get exists(): boolean {
    return existsSync(join(this.path, '.git'));
  }

  /** Takes up a folder that another process has reset to `commit`. */
  adopt(commit: string, supplies: Supplies): void {
    this.ignore(supplies);
    this.#commit = commit;
    this.#isCaptured = true;
  }

  protected async commitWrites(ref: string): Promise<Capture | null> {
    const base = this.commit;
    const add = this.#isCaptured ? ADD_AGAIN : 'git add --all';
    this.#isCaptured = true;
    let output = await this.#shell.run(`${add}; ${COMMIT}`, [base]);
    const [staged = []] = parseDiffs(output);
    const deltas = await withoutPhantoms(staged, (path) => join(this.path, path));
    if (deltas.length === 0) return null;
    if (deltas.length < staged.length) {
      const real = new Set(deltas);
      const phantoms = staged.filter((delta) => !real.has(delta));
      const input = indexInfo(phantoms, 'before');
      await this.git.run(['update-index', '-z', '--index-info'], { input });
      output = await this.#shell.run(COMMIT, [base]);
    }
    const commit = output.slice(output.lastIndexOf('\0') + 1);
    await this.origin.store.keep(ref, commit);
    return describeChange(this.origin.git, { base, commit }, deltas);
  }

  liftLimit(): Promise<boolean> {
    return Promise.resolve(false);
  }

  close(): Promise<void> {
    return this.#shell.close();
  }

  kill(): Promise<void> {
    return this.#shell.kill();
  }
}

/** Git searches the tree once for what it does not track, and the script `$2` cleans only there. */
function resetBut(patterns: readonly string[]): string {
  return `git read-tree --reset -u "$1"
    git ls-files -z --others --directory ${excluding(patterns)} |
    xargs -0 -r -n ${PATHS_PER_CLEAN} /bin/sh -e "$2"`;
}

/** It cleans twice, since what is named like a cache and is not ignored would be taken for the next user's work. */
function cleanBut(patterns: readonly string[]): string {
  return `export GIT_LITERAL_PATHSPECS=1
    git clean -ffdxq ${excluding(patterns)} -- "$@"; git clean -ffdq -- "$@"`;
}
