import { existsSync, lstatSync, readdirSync, type Stats } from 'node:fs';
import { mkdir, open, rename, rm, rmdir, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { must } from '../../domain/collections.js';
import { joinNul, splitNul } from '../machine/program.js';
import {
  foldersOf,
  indexInfo,
  isSameVersion,
  setsAttributes,
  type Delta,
  type Version,
} from './deltas.js';
import type { Git } from './git.js';

const INDEX_LOCK_WAIT_MS = 3000;
const INDEX_LOCK_POLL_MS = 50;

interface IndexEntry extends Version {
  /** A sparse checkout leaves it out, or the user has told git to overlook the file. */
  skipped: boolean;
  isAssumedUnchanged: boolean;
}

interface Survey {
  /** Deltas whose file has the old version. */
  toWrite: Delta[];
  /** Deltas whose index entry has the old version. */
  toStage: Delta[];
  /** The paths that have each mark in the index, which a new entry would lack. */
  marked: Record<'--skip-worktree' | '--assume-unchanged', string[]>;
  /** Paths that hold the user's own work, in the file or in the index. */
  collisions: string[];
}

/**
 * Brings the user's files and index from one commit to the next. Each file is either old or new at
 * every moment, and one that is neither is never touched, so the work can be repeated after a kill.
 */
export class UserCheckout {
  readonly #scratch: string;
  /** New files are written here first. It is inside the checkout, where a rename is atomic. */
  readonly #staging: string;

  constructor(
    private readonly git: Git,
    private readonly gitDir: string,
    private readonly deltas: readonly Delta[],
    planId: string,
  ) {
    this.#scratch = join(gitDir, `cleveragents-${planId}`);
    this.#staging = `.cleveragents-${planId}`;
  }

  async collisions(): Promise<string[]> {
    return (await this.#withScratch(() => this.#survey())).collisions;
  }

  /** Returns the paths that it left as the user has them. */
  update(): Promise<string[]> {
    return this.#withScratch(async () => {
      const { toWrite, toStage, marked, collisions } = await this.#survey();
      // Git takes attributes from the files that are there, so those that change go first.
      const first = toWrite.filter(
        ({ path }) => setsAttributes(path) && !this.#isObstructed(path, new Set()),
      );
      if (first.length > 0) await this.#writeFiles(first);
      await this.#writeFiles(toWrite.filter((delta) => !first.includes(delta)));
      await this.#updateIndex(['--index-info'], indexInfo(toStage, 'after'));
      for (const [mark, paths] of Object.entries(marked))
        if (paths.length > 0) await this.#updateIndex([mark, '--stdin'], joinNul(paths));
      await this.git.run(['update-index', '-q', '--refresh'], { okCodes: [0, 1, 128] });
      return collisions;
    });
  }

  /** Editors run `git status` all the time, so a lock is given a moment to go. */
  async isIndexLocked(): Promise<boolean> {
    const isLocked = (): boolean => existsSync(join(this.gitDir, 'index.lock'));
    const deadlineMs = Date.now() + INDEX_LOCK_WAIT_MS;
    while (isLocked() && Date.now() < deadlineMs) await sleep(INDEX_LOCK_POLL_MS);
    return isLocked();
  }

  async #survey(): Promise<Survey> {
    const index = await this.#readIndex();
    const [isOld, isNew] = [
      await this.#filesMatching('before'),
      await this.#filesMatching('after'),
    ];
    const leaving = new Set(this.deltas.filter(({ after }) => !after).map(({ path }) => path));
    const marked = { '--skip-worktree': [], '--assume-unchanged': [] };
    const survey: Survey = { toWrite: [], toStage: [], marked, collisions: [] };
    for (const delta of this.deltas) {
      const { path, before, after } = delta;
      const entry = index.get(path) ?? null;
      const isSkipped = entry?.skipped === true && !this.#stat(path);
      const isStageOld = isSameVersion(entry, before);
      const isDone = isSkipped || isNew.has(path);
      const mayWrite = isOld.has(path) && !(after && this.#isObstructed(path, leaving));
      if (isStageOld) survey.toStage.push(delta);
      if (after && entry?.skipped) survey.marked['--skip-worktree'].push(path);
      if (after && entry?.isAssumedUnchanged) survey.marked['--assume-unchanged'].push(path);
      if (!(isStageOld || isSameVersion(entry, after)) || !(isDone || mayWrite)) {
        survey.collisions.push(path);
      } else if (!isDone) {
        survey.toWrite.push(delta);
      }
    }
    return survey;
  }

  async #readIndex(): Promise<Map<string, IndexEntry>> {
    const lines = splitNul(await this.git.text(['ls-files', '-z', '--stage', '-v']));
    return new Map(
      lines.map((line) => {
        const tab = line.indexOf('\t');
        const [tag, mode, oid, stage] = line.slice(0, tab).split(' ');
        // An entry in conflict gets a mode that equals no version.
        const entry = {
          mode: stage === '0' ? must(mode) : '',
          oid: must(oid),
          skipped: tag === 'S' || tag === 's',
          isAssumedUnchanged: tag === 'h' || tag === 's',
        };
        return [line.slice(tab + 1), entry];
      }),
    );
  }

  /** Git does the comparing, through an index of that side alone, so that its filters apply. */
  async #filesMatching(side: 'before' | 'after'): Promise<Set<string>> {
    const git = await this.#indexOf(this.deltas, side, side);
    await git.run(['update-index', '-q', '--refresh'], { okCodes: [0, 1] });
    const differing = new Set(splitNul(await git.text(['diff-files', '-z', '--name-only'])));
    const matches = (delta: Delta): boolean =>
      delta[side] ? !differing.has(delta.path) : (this.#stat(delta.path)?.isDirectory() ?? true);
    return new Set(this.deltas.filter(matches).map(({ path }) => path));
  }

  /** Whether something that stays is where the file, or one of its folders, has to go. */
  #isObstructed(path: string, leaving: ReadonlySet<string>): boolean {
    const isFile = (folder: string): boolean => this.#stat(folder)?.isDirectory() === false;
    if (foldersOf(path).some((folder) => isFile(folder) && !leaving.has(folder))) return true;
    if (!this.#stat(path)?.isDirectory()) return false;
    return readdirSync(this.#at(path), { recursive: true, withFileTypes: true })
      .filter((entry) => !entry.isDirectory())
      .some(({ parentPath, name }) => !leaving.has(relative(this.git.cwd, join(parentPath, name))));
  }

  async #writeFiles(deltas: readonly Delta[]): Promise<void> {
    const staging = this.#at(this.#staging);
    const git = await this.#indexOf(deltas, 'after', 'staged');
    try {
      await git.run(['checkout-index', '--all', '--force', `--prefix=${this.#staging}/`]);
      for (const { path } of deltas.filter(({ after }) => !after)) {
        await rm(this.#at(path));
        // Only empty folders go.
        for (const folder of foldersOf(path).reverse())
          await rmdir(this.#at(folder)).catch(() => null);
      }
      for (const { path } of deltas.filter(({ after }) => after)) {
        if (this.#stat(path)?.isDirectory()) await rmdir(this.#at(path));
        await mkdir(dirname(this.#at(path)), { recursive: true });
        await rename(join(staging, path), this.#at(path));
      }
    } finally {
      await rm(staging, { recursive: true, force: true });
    }
  }

  /** The input comes from a file: from a pipe, a kill could hand git half a path. */
  async #updateIndex(args: readonly string[], input: string): Promise<void> {
    const path = join(this.#scratch, 'input');
    await writeFile(path, input);
    await this.isIndexLocked();
    const file = await open(path);
    await this.git
      .run(['update-index', '-z', ...args], { input: file.fd })
      .finally(() => file.close());
  }

  async #indexOf(deltas: readonly Delta[], side: 'before' | 'after', name: string): Promise<Git> {
    const git = this.git.withIndex(join(this.#scratch, name));
    await git.run(['update-index', '-z', '--index-info'], { input: indexInfo(deltas, side) });
    return git;
  }

  async #withScratch<T>(work: () => Promise<T>): Promise<T> {
    const remove = (): Promise<void> => rm(this.#scratch, { recursive: true, force: true });
    await remove();
    await mkdir(this.#scratch);
    return work().finally(remove);
  }

  #at(path: string): string {
    return join(this.git.cwd, path);
  }

  #stat(path: string): Stats | undefined {
    const isFolder = (folder: string): boolean =>
      lstatSync(this.#at(folder), { throwIfNoEntry: false })?.isDirectory() ?? false;
    // Nothing counts as there when it lies beyond a file or a symlink.
    if (!foldersOf(path).every(isFolder)) return undefined;
    return lstatSync(this.#at(path), { throwIfNoEntry: false });
  }
}
