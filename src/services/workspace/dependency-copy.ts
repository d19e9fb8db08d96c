import { createHash } from 'node:crypto';
import { existsSync, lstatSync } from 'node:fs';
import { lstat, mkdir, readFile, readlink, rm, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';

import { foldersOf } from '../git/deltas.js';
import { isWithin } from '../machine/paths.js';
import { runProgram, splitNul } from '../machine/program.js';
import type { Dependency } from './dependencies.js';

/** Tools write these inside dependency folders as they run. */
export const SCRATCH_NAMES = ['__pycache__', '.vite', '.vite-temp'];

/** Where a Python environment spells out the checkout that it was made in. */
const VENV_POINTERS = ['*/bin/*', '*.pth', '*.egg-link', '*/__editable__*.py'];

/**
 * One checkout's copy of the dependencies. It is a real copy, since a link would let a command
 * write to the user's files, and it is made again whenever a command has written to it.
 */
export class DependencyCopy {
  #dependencies: readonly Dependency[] = [];
  #fingerprint = '';

  constructor(
    private readonly checkout: string,
    private readonly stamp: string,
    private readonly caches: readonly string[],
  ) {}

  /** Gives up a copy that is not, or is no longer, one of `dependencies`. `git clean` clears it. */
  async dropUnless(dependencies: readonly Dependency[] | null): Promise<void> {
    if (this.#dependencies.length === 0) return;
    if (dependencies === this.#dependencies && (await this.#isIntact())) return;
    this.#dependencies = [];
  }

  get paths(): string[] {
    return this.#dependencies.map(({ path }) => path);
  }

  async provide(dependencies: readonly Dependency[]): Promise<void> {
    if (dependencies === this.#dependencies || dependencies.length === 0) return;
    for (const dependency of dependencies) await copyDependency(dependency, this.checkout);
    this.#dependencies = dependencies;
    await writeFile(this.stamp, '');
    this.#fingerprint = await this.#survey();
  }

  /** A folder also counts as changed when a cache appears in it, so then a closer look decides. */
  async #isIntact(): Promise<boolean> {
    if (this.paths.some((path) => isCutOff(this.checkout, path))) return false;
    if ((await this.#find(['-cnewer', this.stamp, '-print'])) === '') return true;
    return (await this.#survey()) === this.#fingerprint;
  }

  /** Changes when a file is added, deleted or written: each is listed, and a written one twice. */
  async #survey(): Promise<string> {
    const written = ['!', '-type', 'd', '-cnewer', this.stamp, '-print', '-print'];
    const listing = await this.#find([...written, '-o', '-print']);
    return createHash('sha1').update(listing).digest('hex');
  }

  #find(expression: string[]): Promise<string> {
    const skipped = [...this.caches, ...SCRATCH_NAMES].flatMap((name) => [
      '-name',
      name,
      '-prune',
      '-o',
    ]);
    const paths = this.paths.map((path) => `./${path}`);
    // A path that is gone is reported like one that has changed.
    const args = ['-c', 'exec find "$@" 2>&1', 'sh', ...paths, ...skipped, ...expression];
    return run(this.checkout, '/bin/sh', args, [0, 1]);
  }
}

/** Copies a dependency into `folder`, which commands will see as `workspace`. */
export async function copyDependency(
  { root, path, isBuilt }: Dependency,
  folder: string,
  workspace = folder,
): Promise<void> {
  if (isCutOff(folder, path)) return;
  const copy = join(folder, path);
  // A submodule has an empty folder there, or its old copy.
  await rm(copy, { recursive: true, force: true });
  // The user may have deleted it since, or it is a link to nothing.
  if (!isBuilt && !existsSync(join(root, path))) return;
  await mkdir(dirname(copy), { recursive: true });
  await run(folder, 'cp', [isBuilt ? '-a' : '-aH', join(root, path), copy]);
  await cutTies({ root, path }, folder, workspace);
}

/** Makes the copy of a dependency in `folder` lead into `workspace`, wherever it leads into its `root`. */
export async function cutTies(
  { root, path }: Dependency,
  folder: string,
  workspace: string,
): Promise<void> {
  const isVenv = existsSync(join(folder, path, 'pyvenv.cfg'));
  const pointers = (isVenv ? VENV_POINTERS : []).flatMap((glob) => ['-o', '-path', `./${glob}`]);
  const wanted = ['(', '-type', 'l', '-o', '-name', '.git', ...pointers, ')', '!', '-type', 'd'];
  for (const found of splitNul(await run(folder, 'find', [`./${path}`, ...wanted, '-print0']))) {
    await cutTie(join(folder, found), root, workspace);
  }
}

/** Whether a file or a link, which could lead anywhere, has taken the place of a folder above `path`. */
function isCutOff(folder: string, path: string): boolean {
  return foldersOf(path).some(
    (above) => lstatSync(join(folder, above), { throwIfNoEntry: false })?.isDirectory() === false,
  );
}

/** Makes a file that leads back into `root` lead into `workspace`. */
async function cutTie(path: string, root: string, workspace: string): Promise<void> {
  if (basename(path) === '.git') return rm(path);
  const stats = await lstat(path);
  if (stats.isSymbolicLink()) {
    const target = await readlink(path);
    if (!isWithin(target, root)) return;
    await rm(path);
    return symlink(workspace + target.slice(root.length), path);
  }
  // To read a named pipe would never end.
  if (!stats.isFile()) return;
  const text = await readFile(path, 'utf8');
  if (text.includes('\0') || !text.includes(root)) return;
  await writeFile(path, text.split(root).join(workspace));
}

async function run(cwd: string, program: string, args: string[], okCodes = [0]): Promise<string> {
  return (await runProgram(program, args, { cwd, env: process.env, okCodes })).text;
}
