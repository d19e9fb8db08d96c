import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

import { messageOf } from '../../domain/problem.js';
import { runProgram } from '../machine/program.js';
import type { Dependency } from './dependencies.js';
import { remove } from './remove.js';

/** A smaller folder is copied, which is as quick and needs no namespace. */
const MIN_ENTRIES = 200;

/**
 * Takes a folder of layers, a source and a target for each mount. Then it closes its output, and
 * holds the namespace until its input ends, which that also does when the host is killed.
 */
const KEEPER = `options=$1; shift
while [ $# != 0 ]; do
  mount -t overlay overlay -o "$options,lowerdir=$2,upperdir=$1/upper,workdir=$1/work" "$3"
  shift 3
done
echo mounted >&2; exec 2>&-; read _`;

/**
 * One checkout's view of large dependency folders, on Linux. They are mounted as overlays in a
 * namespace that its commands enter, so nothing is copied and their writes stay in its own layers.
 */
export class Overlays {
  #dependencies: readonly Dependency[] = [];
  #keeper: ChildProcess | undefined;

  constructor(
    private readonly checkout: string,
    private readonly folder: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  /** Forgets what commands wrote, except in the folders named in `kept`. */
  async provide(dependencies: readonly Dependency[], kept: readonly string[]): Promise<void> {
    const isClean = (_: Dependency, index: number): boolean =>
      readdirSync(join(this.folder, `${index}/upper`)).every((name) => kept.includes(name));
    if (this.#keeper && dependencies === this.#dependencies && dependencies.every(isClean)) return;
    await this.close();
    if (existsSync(this.folder)) await remove(this.folder);
    this.#dependencies = dependencies;
    if (dependencies.length > 0) await this.#mount();
  }

  /** The words to put before a command. */
  get launcher(): string[] {
    if (this.#dependencies.length === 0) return [];
    const enter = ['nsenter', `--target=${this.#keeper?.pid}`, '--mount', '--wd'];
    if (isRoot()) return enter;
    // Others have to be root in the namespace to mount, and are themselves again for the command.
    const asUser = [
      'unshare',
      `--map-user=${process.getuid?.()}`,
      `--map-group=${process.getgid?.()}`,
    ];
    return [...enter, '--user', '--preserve-credentials', ...asUser];
  }

  async close(): Promise<void> {
    const keeper = this.#keeper;
    if (keeper?.kill('SIGKILL')) await once(keeper, 'exit');
  }

  async #mount(): Promise<void> {
    const mounts = this.#dependencies.flatMap(({ root, path }, index) => {
      const [layers, target] = [join(this.folder, String(index)), join(this.checkout, path)];
      for (const folder of [target, `${layers}/upper`, `${layers}/work`])
        mkdirSync(folder, { recursive: true });
      return [layers, join(root, path), target];
    });
    // Without `volatile`, unmounting syncs the whole disk.
    const [flags, options] = isRoot()
      ? [[], 'volatile']
      : [['--map-root-user'], 'volatile,userxattr'];
    const keeper = spawn(
      'unshare',
      ['--mount', ...flags, 'sh', '-ec', KEEPER, 'sh', options, ...mounts],
      {
        cwd: this.checkout,
        env: this.env,
        detached: true,
        stdio: ['pipe', 'ignore', 'pipe'],
      },
    );
    await once(keeper, 'spawn');
    this.#keeper = keeper.on('exit', () => (this.#keeper = undefined));
    const said = await text(keeper.stderr).catch(messageOf);
    if (!said.endsWith('mounted\n'))
      throw new Error(`Could not mount the dependencies: ${said.trim()}`);
  }
}

function isRoot(): boolean {
  return process.getuid?.() === 0;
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
  const run = async (...words: string[]): Promise<string> =>
    (await runProgram('env', words, { cwd: root, env })).text;
  const intoRoot = `${root.replace(/[\\*?[]/g, '\\$&')}*`;
  const ties = ['(', '-lname', intoRoot, '-o', '-name', '.git', '-o', '-name', 'pyvenv.cfg', ')'];
  const overlays = new Overlays(join(scratch, 'checkout'), join(scratch, 'layers'), env);
  try {
    const entries = await run('find', `./${path}`, ...ties, '-printf', '!', '-o', '-printf', '.');
    if (entries.length < MIN_ENTRIES || entries.includes('!')) return false;
    await overlays.provide([dependency], []);
    return (await run(...overlays.launcher, 'ls', '-A', `./${path}`)) !== '';
  } catch {
    return false;
  } finally {
    await overlays.close();
    if (existsSync(scratch)) await remove(scratch);
  }
}
