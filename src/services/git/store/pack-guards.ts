import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { basename, join } from 'node:path';

import { isRunning } from '../../machine/processes.js';
import { gitPath } from '../config.js';
import type { Git } from '../git.js';

const REASON = 'cleveragents is about to move a ref here\n';
/** An older one was left by a host that was killed, on whichever machine. */
const MAX_AGE_MS = 3600 * 1000;

/** How the names start under which a pack's files are written. `git gc` clears those too, in time. */
export const draftsOf = (pack: string): string => `tmp_${pack}_`;

/**
 * `git repack -a -d` deletes a pack that no ref leads into, however new it is, unless there is a
 * `.keep` file beside it. Git guards the packs that it receives in the same way.
 */
export class PackGuards {
  readonly #paths = new Set<string>();

  constructor(private readonly folder: string) {
    clearAbandoned(folder);
  }

  /** It has to come before the pack does. */
  add(pack: string): void {
    const path = join(this.folder, `${pack}.keep`);
    this.#paths.add(path);
    writeFileSync(path, `${REASON}${process.pid} ${hostname()}\n`);
  }

  removeAll(): void {
    for (const path of this.#paths) rmSync(path, { force: true });
    this.#paths.clear();
  }
}

/** Deletes the guards that killed hosts have left in a repository, and their half-written packs. */
export async function tidyPacks(git: Git): Promise<void> {
  const folder = await gitPath(git, 'objects/pack');
  if (existsSync(folder)) clearAbandoned(folder);
}

function clearAbandoned(folder: string): void {
  const names = readdirSync(folder);
  for (const guard of names.filter((name) => name.endsWith('.keep'))) {
    if (!isAbandoned(join(folder, guard))) continue;
    const pack = basename(guard, '.keep');
    const drafts = names.filter((name) => name.startsWith(draftsOf(pack)));
    // Git finds a pack by its index, which comes last.
    const unlisted = existsSync(join(folder, `${pack}.idx`)) ? [] : [`${pack}.pack`];
    for (const name of [...drafts, ...unlisted, guard]) rmSync(join(folder, name), { force: true });
  }
}

function isAbandoned(path: string): boolean {
  try {
    const text = readFileSync(path, 'utf8');
    if (!text.startsWith(REASON)) return false;
    const [, pid, machine] = /^(\d+) (.*)$/m.exec(text) ?? [];
    const isDead = machine === hostname() && !isRunning(Number(pid));
    return isDead || statSync(path).mtimeMs < Date.now() - MAX_AGE_MS;
  } catch {
    // Its owner has just removed it, or it is another user's.
    return false;
  }
}
