import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

import { runProgram } from '../machine/program.js';
import type { Dependency } from './dependencies.js';
import { remove } from './remove.js';

/** A smaller folder is quicker to copy once than to mount for every command. */
const MIN_ENTRIES = 200;

/**
 * Takes a folder of layers, a source and a target for each mount, then `--` and the command.
 * `volatile` spares a sync of the whole disk at the end, and leaves a marker to be removed.
 */
const MOUNT = `options=$1; shift
while [ "$1" != -- ]; do
  rm -rf "$1/work/work"
  mount -t overlay overlay -o "$options,lowerdir=$2,upperdir=$1/upper,workdir=$1/work" "$3"
  shift 3
done
shift; exec "$@"`;

/**
 * One checkout's view of large dependency folders, on Linux. Each command gets them mounted as
 * overlays in a namespace of its own, so nothing is copied, its writes stay in the checkout's
 * layers, and no mount outlives it.
 */
export class Overlays {
  #dependencies: readonly Dependency[] = [];

  constructor(
    private readonly checkout: string,
    private readonly folder: string,
  ) {}

  /** Forgets what commands wrote, except in the folders named in `kept`. */
  async provide(dependencies: readonly Dependency[], kept: readonly string[]): Promise<void> {
    const isSame = dependencies.every(
      (dependency, index) => dependency === this.#dependencies[index],
    );
    const isWritten = (index: number): boolean =>
      readdirSync(this.#layers(index, 'upper')).some((name) => !kept.includes(name));
    const isStale = !isSame || dependencies.some((_, index) => isWritten(index));
    if (isStale && existsSync(this.folder)) await remove(this.folder);
    this.#dependencies = dependencies;
    for (const [index, { path }] of dependencies.entries()) {
      const folders = [
        join(this.checkout, path),
        this.#layers(index, 'upper'),
        this.#layers(index, 'work'),
      ];
      for (const folder of folders) mkdirSync(folder, { recursive: true });
    }
  }

  /** The words to put before a command. */
  get launcher(): string[] {
    if (this.#dependencies.length === 0) return [];
    const mounts = this.#dependencies.flatMap(({ root, path }, index) => [
      this.#layers(index),
      join(root, path),
      join(this.checkout, path),
    ]);
    const mount = (options: string): string[] => [
      'sh',
      '-ec',
      MOUNT,
      'sh',
      options,
      ...mounts,
      '--',
    ];
    const [uid, gid] = [process.getuid?.(), process.getgid?.()];
    if (uid === 0) return ['unshare', '--mount', ...mount('volatile')];
    // Others are root only while they mount.
    const asUser = ['unshare', `--map-user=${uid}`, `--map-group=${gid}`];
    return ['unshare', '--mount', '--map-root-user', ...mount('volatile,userxattr'), ...asUser];
  }

  #layers(index: number, part = ''): string {
    return join(this.folder, String(index), part);
  }
}

/**
 * Whether an overlay is worth it and works, which is tried in `scratch`. What has ties to the
 * user's checkout has to be copied, so that they can be cut.
 */
export async function canOverlay(
  dependency: Dependency,
  scratch: string,
  env: NodeJS.ProcessEnv,
): Promise<boolean> {
  const { root, path } = dependency;
  const run = (program: string, ...args: string[]): Promise<string> =>
    runProgram(program, args, { cwd: root, env }).then(
      ({ text }) => text,
      () => '',
    );
  const intoRoot = `${root.replace(/[\\*?[]/g, '\\$&')}*`;
  const ties = ['(', '-lname', intoRoot, '-o', '-name', '.git', '-o', '-name', 'pyvenv.cfg', ')'];
  const entries = await run('find', `./${path}`, ...ties, '-printf', '!', '-o', '-printf', '.');
  if (entries.length < MIN_ENTRIES || entries.includes('!')) return false;

  const overlays = new Overlays(join(scratch, 'checkout'), join(scratch, 'layers'));
  await overlays.provide([dependency], []);
  const listing = await run(
    'env',
    ...overlays.launcher,
    'ls',
    '-A',
    join(scratch, 'checkout', path),
  );
  await remove(scratch);
  return listing !== '';
}
