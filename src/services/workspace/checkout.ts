import { mkdirSync } from 'node:fs';
import { join } from 'node:path';

import { must } from '../../domain/collections.js';
import { PRODUCT_ENV } from '../git/commits.js';
import { indexInfo, parseDiffs, RAW_DIFF } from '../git/deltas.js';
import { describeChange, withoutPhantoms } from './capture.js';
import type { Supplies } from './dependencies.js';
import { DependencyCopy } from './dependency-copy.js';
import { LentGit } from './lent-git.js';
import { exactPattern, Slot } from './slot.js';
import type { Capture } from './workspace.js';

const RESET = `git read-tree --reset -u "$1"; shift; git clean -ffdxq "$@"`;
/** What is named like a cache and is not ignored would be taken for the next user's work. */
const RESET_UNCAPTURED = `${RESET}; git clean -ffdq`;

/** Prints how the index differs from the base and then, unless it does not, the commit of it. */
const COMMIT = `git diff-index --cached --exit-code ${RAW_DIFF.join(' ')} "$1" && exit
  tree=$(git write-tree)
  commit=$(git commit-tree "$tree" -p "$1" -m change)
  git update-ref "$2" "$commit"
  echo "$commit"`;

/** A slot of plain files, with a copy of every dependency. Git looks at all of them at each step. */
export class Checkout extends Slot {
  readonly launcher = [];
  readonly #shell = this.git.shell(PRODUCT_ENV);
  readonly #dependencies = new DependencyCopy(this.path, join(this.folder, 'stamp'), this.caches);
  readonly #lentGit = new LentGit(join(this.path, '.git'), this.origin.borrowedFiles);
  #isCaptured = false;
  #commit: string | undefined;

  async reset(commit: string, supplies: Supplies, emptyCaches = false): Promise<void> {
    const caches = emptyCaches ? [] : this.caches;
    mkdirSync(this.path, { recursive: true });
    await this.#dependencies.dropUnless(emptyCaches ? null : supplies.copied);
    const excludes = this.ignore(supplies);
    const kept = [...this.#dependencies.paths.map(exactPattern), ...caches].map(
      (pattern) => `--exclude=${pattern}`,
    );
    await this.#shell.run(this.#isCaptured ? RESET : RESET_UNCAPTURED, [commit, ...kept]);
    this.#isCaptured = false;
    await this.#dependencies.provide(supplies.copied);
    this.#lentGit.reset(commit, this.indexFile, excludes);
    this.#commit = commit;
  }

  async capture(ref: string): Promise<Capture | null> {
    const base = must(this.#commit);
    let output = await this.#shell.run(`git add --all; ${COMMIT}`, [base, ref]);
    this.#isCaptured = true;
    const [staged = []] = parseDiffs(output);
    const deltas = await withoutPhantoms(staged, (path) => join(this.path, path));
    if (deltas.length === 0) return null;
    if (deltas.length < staged.length) {
      const real = new Set(deltas);
      const phantoms = staged.filter((delta) => !real.has(delta));
      const input = indexInfo(phantoms, 'before');
      await this.git.run(['update-index', '-z', '--index-info'], { input });
      output = await this.#shell.run(COMMIT, [base, ref]);
    }
    const commit = output.slice(output.lastIndexOf('\0') + 1);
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
