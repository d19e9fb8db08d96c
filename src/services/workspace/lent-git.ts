import { linkSync, lstatSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const CHANGING = ['HEAD', 'index', 'info/exclude'];

/**
 * A `.git` of the checkout's own, so that its commands can use git and nothing that they do with
 * it reaches the user's repository. It is made anew whenever one of them has written to it.
 */
export class LentGit {
  #signature: string | undefined;

  constructor(
    private readonly folder: string,
    private readonly files: Readonly<Record<string, string>>,
  ) {}

  /** `index` is shared until git replaces it. */
  reset(head: string, index: string, excludes: string): void {
    if (this.#signature !== this.#sign()) this.#rebuild();
    const at = (path: string): string => join(this.folder, path);
    for (const path of CHANGING) rmSync(at(path), { force: true });
    writeFileSync(at('HEAD'), `${head}\n`);
    writeFileSync(at('info/exclude'), excludes);
    linkSync(index, at('index'));
  }

  #rebuild(): void {
    rmSync(this.folder, { recursive: true, force: true });
    for (const path of ['objects/info', 'refs', 'info'])
      mkdirSync(join(this.folder, path), { recursive: true });
    for (const [path, text] of Object.entries(this.files))
      writeFileSync(join(this.folder, path), text);
    this.#signature = this.#sign();
  }

  #sign(): string {
    if (!lstatSync(this.folder, { throwIfNoEntry: false })?.isDirectory()) return '';
    return readdirSync(this.folder, { recursive: true, encoding: 'utf8' })
      .filter((path) => !CHANGING.includes(path))
      .map((path) => {
        const stats = lstatSync(join(this.folder, path));
        return stats.isDirectory() ? path : `${path} ${stats.size} ${stats.ctimeMs}`;
      })
      .join('\n');
  }
}
