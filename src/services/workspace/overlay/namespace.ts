import { chmodSync, mkdirSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';

import type { Git } from '../../git/git.js';
import { joinNul } from '../../machine/program.js';
import type { ResidentShell } from '../../machine/resident-shell.js';
import { Stages } from '../../shell/stages.js';
import { overwrite } from './files.js';

export interface Mount {
  target: string;
  /** What it shows, from the top down. None of them may change while it is mounted. */
  lowers: readonly string[];
  /** Takes the writes. */
  upper: string;
}

/** One run of `mount` makes them all. */
const MOUNT = 'cd "$1"; exec mount -ncia --fstab mounts/fstab';
/** This takes along the mounts inside. A process that outlived its command cannot hold it up. */
const UNMOUNT = 'cd "$1"; umount -ncil "$2"; exec rm -rf mounts';
/** Linux makes these unreadable, and a user who deletes what a crash left would trip over them. */
const LOCKED = ['work', 'work/incompat', 'work/incompat/volatile'];

/**
 * A mount namespace with overlays in it, on Linux. A resident shell holds it, so the mounts go when
 * the host does, and nothing outside ever sees them.
 */
export class Namespace {
  /** They hold on to what is mounted, and so end before that changes. */
  readonly stages = new Stages();
  readonly #shell: ResidentShell;
  readonly #isRoot = process.getuid?.() === 0;
  #mounted: { target: string; pid: number | undefined } | undefined;

  /** Scripts get the environment of `git`. They and commands start in its folder. */
  constructor(
    private readonly folder: string,
    private readonly git: Git,
  ) {
    const unshare = ['unshare', '--mount', ...(this.#isRoot ? [] : ['--map-root-user'])];
    this.#shell = git.shell({ GIT_LITERAL_PATHSPECS: '1' }, unshare);
  }

  /** The words to put before a command. */
  get launcher(): string[] {
    const enter = ['nsenter', `--target=${this.#pid()}`, '--mount', '--wd'];
    if (this.#isRoot) return enter;
    // Others have to be root in the namespace to mount, and are themselves again for the command.
    const asUser = [`--map-user=${process.getuid?.()}`, `--map-group=${process.getgid?.()}`];
    return [...enter, '--user', '--preserve-credentials', 'unshare', ...asUser];
  }

  /** Whether a folder of a lower layer can be renamed. Linux lets only root do that. */
  get renamesFolders(): boolean {
    return this.#isRoot;
  }

  /** Where this process finds what commands see in their working folder. */
  get view(): string {
    return `/proc/${this.#pid()}/root${this.git.cwd}`;
  }

  /** Runs a script inside. `$1` is a file that holds `input`, which is latin1 text. */
  run(script: string, input: string): Promise<string> {
    this.#pid();
    const file = join(this.folder, 'input');
    overwrite(file, Buffer.from(input, 'latin1'));
    return this.#shell.run(script, [file]);
  }

  /** The same, with raw paths that each end in a zero byte. */
  runOn(script: string, paths: readonly string[]): Promise<string> {
    return this.run(script, joinNul(paths));
  }

  /** They replace what was mounted. The targets of the others are inside the first. */
  async mount(outer: Mount, ...inner: Mount[]): Promise<void> {
    await this.unmount();
    const lines = [outer, ...inner].map((mount, index) => this.#line(mount, `mounts/${index}`));
    overwrite(join(this.folder, 'mounts/fstab'), lines.join(''));
    await this.#shell.run(MOUNT, [this.folder]);
    for (const index of lines.keys()) {
      for (const path of LOCKED) chmodSync(join(this.folder, `mounts/${index}/${path}`), 0o700);
    }
    await this.#shell.waitIn(this.git.cwd);
    this.#mounted = { target: outer.target, pid: this.#shell.pid };
  }

  async unmount(): Promise<void> {
    if (!this.#mounted) return;
    await Promise.all([this.stages.clear(), this.#shell.waitIn('/')]);
    await this.#shell.run(UNMOUNT, [this.folder, this.#mounted.target]);
    this.#mounted = undefined;
  }

  async close(): Promise<void> {
    await Promise.all([this.stages.clear(), this.#shell.close()]);
  }

  kill(): Promise<void> {
    return this.#shell.kill();
  }

  /** A shell that was started anew would see an empty folder, and take it for the workspace. */
  #pid(): number {
    const { pid } = this.#shell;
    if (pid !== undefined && pid === this.#mounted?.pid) return pid;
    throw new Error(`The process that held the mounts of ${this.git.cwd} was killed.`);
  }

  #line({ target, lowers, upper }: Mount, work: string): string {
    mkdirSync(join(this.folder, work), { recursive: true });
    // Mount options cannot spell every path, so an odd one goes through a link.
    const [upperName, ...lowerNames] = [upper, ...lowers].map((path, index) => {
      const name = relative(this.folder, path);
      if (/^[\w./-]+$/.test(name)) return name;
      symlinkSync(path, join(this.folder, `${work}-${index}`));
      return `${work}-${index}`;
    });
    const options = [
      `lowerdir=${lowerNames.join(':')},upperdir=${upperName},workdir=${work}`,
      // Without `volatile`, unmounting syncs the whole disk.
      'volatile,index=off,metacopy=off',
      this.#isRoot ? 'redirect_dir=on' : 'userxattr',
    ];
    return `overlay ${target.replace(/[ \t\n\r\\]/g, octal)} overlay ${options.join()}\n`;
  }
}

function octal(character: string): string {
  return `\\${character.charCodeAt(0).toString(8).padStart(3, '0')}`;
}
