import {
  constants,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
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

  /** `index` is copied, since a command could write to the host's own through a hard link. */
  reset(head: string, index: string, excludes: string): void {
    if (this.#signature !== this.#sign()) this.#rebuild();
    const at = (path: string): string => join(this.folder, path);
    for (const path of CHANGING) rmSync(at(path), { recursive: true, force: true });
    writeFileSync(at('HEAD'), `${head}\n`);
    writeFileSync(at('info/exclude'), excludes);
    copyFileSync(index, at('index'), constants.COPYFILE_FICLONE);
    // Git tells by the time of an index which of the stats in it are too fresh to trust.
    const seconds = Math.floor(statSync(index).mtimeMs) / 1000;
    utimesSync(at('index'), seconds, seconds);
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
    return this.#list('').join('\n');
  }

  /** Node's own recursive listing would follow links. */
  #list(folder: string): string[] {
    return readdirSync(join(this.folder, folder))
      .map((name) => join(folder, name))
      .filter((path) => !CHANGING.includes(path))
      .flatMap((path) => {
        const stats = lstatSync(join(this.folder, path));
        if (stats.isDirectory()) return [path, ...this.#list(path)];
        return `${path} ${stats.size} ${stats.ctimeMs}`;
      });
  }
}
