import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { unique } from '../../../domain/collections.js';
import { messageOf, Problem } from '../../../domain/problem.js';
import type { Programs } from '../programs.js';

const KERNEL = 'linux-image-cloud-amd64';

/** This machine's apt and its sources, with lists and a cache of their own, so that any user can ask. */
export class Debian {
  readonly #archives: string;
  #updateFailure: Problem | undefined;

  constructor(
    private readonly programs: Programs,
    private readonly folder: string,
  ) {
    this.#archives = join(folder, 'cache/archives');
    for (const path of [join(folder, 'lists'), this.#archives])
      mkdirSync(join(path, 'partial'), { recursive: true });
    writeFileSync(join(folder, 'status'), '');
    // The machine's own hooks are for its own packages, and most need root.
    const hooks = ['Pre-Invoke', 'Post-Invoke', 'Post-Invoke-Success'];
    writeFileSync(
      join(folder, 'conf'),
      hooks.map((one) => `#clear APT::Update::${one};\n`).join(''),
    );
  }

  /** A source that fails may be one that the build does not need, so only a lack of packages counts. */
  async update(): Promise<void> {
    await this.#apt('apt-get', ['update']).catch((error: unknown) => {
      this.#updateFailure = error as Problem;
    });
  }

  /** This machine's sources of Debian itself, as a sources.list. A login in an address stays behind. */
  async sources(): Promise<string> {
    const format = ['--format', 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)'];
    const listed = await this.#apt('apt-get', [
      'indextargets',
      ...format,
      'Identifier: Packages',
      'Origin: Debian',
    ]);
    const lines = unique(listed.split('\n'))
      .map((line) => line.replace(/mirror\+file:(\S+)/, (_, list: string) => firstMirrorIn(list)))
      .filter((line) => line.startsWith('deb http'));
    return lines.map((line) => `${line.replace(/\/\/[^/ ]*@/, '//')}\n`).join('');
  }

  /** Rejects if one of them is unknown, or if they cannot be installed together. */
  async check(names: readonly string[]): Promise<void> {
    await this.#apt('apt-get', ['install', '--print-uris', '--yes', '--', ...names]);
  }

  /** From now on, what this status file lists is not fetched again. */
  assume(status: string): void {
    writeFileSync(join(this.folder, 'status'), status);
  }

  /** Moves the packages, and all that they depend on, into `folder`. Resolves to their files. */
  async fetch(names: readonly string[], folder: string): Promise<string[]> {
    await this.#apt('apt-get', ['install', '--download-only', '--yes', '--', ...names]);
    mkdirSync(folder, { recursive: true });
    return readdirSync(this.#archives)
      .filter((name) => name.endsWith('.deb'))
      .map((name) => {
        renameSync(join(this.#archives, name), join(folder, name));
        return join(folder, name);
      });
  }

  /** Resolves to the name of its package. */
  async findKernel(): Promise<string> {
    const listed = await this.#apt('apt-cache', ['depends', KERNEL]).catch(() => '');
    const [, kernel] = /Depends: (linux-image-\S+)/.exec(listed) ?? [];
    if (kernel === undefined) {
      if (this.#updateFailure) throw this.#updateFailure;
      throw new Problem(
        'system_failed',
        `No apt source of this machine that could be reached has ${KERNEL}.`,
        'On Debian, see what `apt-get update` says. Elsewhere, build the image on Debian, and copy vm/image.json and vm/images to this home.',
      );
    }
    return kernel;
  }

  /** The kernel and busybox, without what they depend on. Resolves to their files. */
  async fetchBoot(kernel: string): Promise<string[]> {
    await this.#apt('apt-get', ['download', kernel, 'busybox-static']);
    return readdirSync(this.folder)
      .filter((name) => name.endsWith('.deb'))
      .map((name) => join(this.folder, name));
  }

  async #apt(program: 'apt-get' | 'apt-cache', args: readonly string[]): Promise<string> {
    const { folder } = this;
    const options = [
      ...[
        `Dir::State=${folder}`,
        `Dir::State::lists=${folder}/lists`,
        `Dir::Cache=${folder}/cache`,
      ],
      ...[`Dir::State::status=${folder}/status`, 'Dir::Cache::pkgcache=pkgcache.bin'],
      ...['Acquire::Languages=none', 'Acquire::GzipIndexes=false', 'Acquire::Retries=3'],
      ...['APT::Install-Recommends=false', 'APT::Sandbox::User=root', 'Debug::NoLocking=true'],
    ].flatMap((option) => ['-o', option]);
    this.programs.find(program);
    try {
      const words = ['-q', '-c', join(folder, 'conf'), ...options, ...args];
      return await this.programs.run(program, words, { cwd: folder });
    } catch (error) {
      const said = messageOf(error).replace(/^\S+ failed: /, '');
      const isUnknown = /Unable to locate package|has no installation candidate/.test(said);
      throw new Problem(
        isUnknown ? 'bad_input' : 'system_failed',
        `apt could not get the packages: ${said}`,
        isUnknown
          ? 'Look for its name with: apt-cache search WORD'
          : 'Check the network, and the sources in /etc/apt.',
      );
    }
  }
}

/** A guest does not have this machine's list of mirrors. */
function firstMirrorIn(list: string): string {
  return /^http\S+/m.exec(readFileSync(list.replace(/\/$/, ''), 'utf8'))?.[0] ?? '';
}
