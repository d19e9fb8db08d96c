import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const REASON = 'cleveragents is about to move a ref here\n';
/** An older one was left by a host that was killed. */
const MAX_AGE_MS = 3600 * 1000;

/**
 * `git repack -a -d` deletes a pack that no ref leads into, however new it is, unless there is a
 * `.keep` file beside it. Git guards the packs that it receives in the same way.
 */
export class PackGuards {
  readonly #paths = new Set<string>();

  constructor(private readonly folder: string) {
    for (const name of readdirSync(folder)) {
      const path = join(folder, name);
      if (name.endsWith('.keep') && isAbandoned(path)) rmSync(path, { force: true });
    }
  }

  /** It has to come before the pack does. */
  add(pack: string): void {
    const path = join(this.folder, `${pack}.keep`);
    writeFileSync(path, REASON);
    this.#paths.add(path);
  }

  removeAll(): void {
    for (const path of this.#paths) rmSync(path, { force: true });
    this.#paths.clear();
  }
}

function isAbandoned(path: string): boolean {
  try {
    return (
      statSync(path).mtimeMs < Date.now() - MAX_AGE_MS && readFileSync(path, 'utf8') === REASON
    );
  } catch {
    // Its owner has just removed it, or it is another user's.
    return false;
  }
}
