import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, join } from 'node:path';

import pLimit from 'p-limit';
import writeFileAtomic from 'write-file-atomic';

import { must } from '../../../domain/collections.js';
import { excerptOf } from '../../../domain/output.js';
import { Problem } from '../../../domain/problem.js';
import type { VmSettings } from '../../../domain/settings/vm.js';
import { count } from '../../../domain/wording.js';
import { BoundedOutput } from '../../shell/bounded-output.js';
import { tryLock } from '../lock.js';
import type { Programs } from '../programs.js';
import type { VmProvider } from '../provider.js';
import { Debian } from './debian.js';
import { IMAGE_FILES, imagesIn, manifestIn, type ImageManifest } from './image.js';
import { guestFile } from './initrd.js';

/** Without the last, bookworm would bring all of Perl along to merge /usr. */
const BASE = ['?essential', 'apt', 'mawk', 'ca-certificates', '?exact-name(usr-is-merged)'];
/** In the order in which they load. A kernel may have some of them built in. */
const MODULES = [
  ...['virtio_ring', 'virtio', 'virtio_mmio', 'virtio_blk', 'virtio_console'],
  ...['failover', 'net_failover', 'virtio_net', 'overlay'],
];
/** The file is sparse, so room for the extra packages costs nothing until they use it. */
const ROOT_SIZE = '16G';
const EXTRAS = '/var/cache/extras';
const INSTALL = `apt-get install --yes --no-install-recommends ${EXTRAS}/*.deb &&
  rm -r ${EXTRAS} /var/cache/apt/*.bin && /run/busybox mount -o remount,ro /`;
const STEP = /^(Unpacking|Setting up) [a-z0-9+.-]{2,80}/;
const MAX_STEP_CHARS = 100;

export interface BuildOrder {
  packages: readonly string[];
  settings: VmSettings;
  signal: AbortSignal;
  onProgress: (step: string) => void;
}

/** Makes an image from Debian's packages. No step needs root, and no package's script runs on the host. */
export class ImageBuild {
  readonly #id = randomBytes(6).toString('hex');
  readonly #image: string;
  readonly #scratch: string;
  readonly #root: string;

  constructor(
    private readonly vmFolder: string,
    private readonly programs: Programs,
    private readonly provider: VmProvider,
    private readonly order: BuildOrder,
  ) {
    this.#image = join(imagesIn(vmFolder), this.#id);
    this.#scratch = join(vmFolder, 'building');
    this.#root = join(this.#scratch, 'root');
  }

  async run(): Promise<ImageManifest> {
    const { programs, vmFolder } = this;
    for (const name of ['qemu-system-x86_64', 'apt-get', 'mke2fs', 'debugfs'] as const)
      programs.find(name);
    mkdirSync(vmFolder, { recursive: true, mode: 0o700 });
    const unlock = await tryLock(programs, join(vmFolder, 'build.lock'));
    if (!unlock)
      throw new Problem('wrong_state', 'An image is being built already.', 'Wait for its end.');
    try {
      remove(this.#scratch);
      const manifest = await this.#build().catch((error: unknown) => {
        remove(this.#image);
        throw error;
      });
      await writeFileAtomic(manifestIn(vmFolder), JSON.stringify(manifest));
      for (const id of readdirSync(imagesIn(vmFolder)))
        if (id !== this.#id) remove(join(imagesIn(vmFolder), id));
      return manifest;
    } finally {
      remove(this.#scratch);
      unlock();
    }
  }

  async #build(): Promise<ImageManifest> {
    const packages = [...this.order.packages];
    const debian = new Debian(this.programs, join(this.#scratch, 'apt'));
    this.#step('Reading the lists of packages');
    await debian.update();
    this.#step('Fetching the kernel and the base system');
    // Without Debian's lists every name is unknown, and the lack of a kernel says why.
    const kernelPackage = await debian.findKernel();
    if (packages.length > 0) await debian.check(packages);
    const boot = await debian.fetchBoot(kernelPackage);
    const base = await debian.fetch(BASE, join(this.#scratch, 'base'));
    this.#step(`Unpacking ${count(base.length + boot.length, 'package')}`);
    const [kernel, status] = await allEnded([this.#unpackBoot(boot), this.#unpackBase(base)]);
    debian.assume(status);
    writeFileSync(join(this.#root, 'etc/apt/sources.list'), await debian.sources());
    if (packages.length > 0) this.#step(`Fetching ${packages.join(', ')}`);
    const extras = packages.length > 0 ? await debian.fetch(packages, this.#root + EXTRAS) : [];
    this.#step('Making the disk');
    await this.#makeDisk();
    if (extras.length > 0) await this.#install(extras.length);
    this.order.signal.throwIfAborted();
    return { id: this.#id, built_at: new Date().toISOString(), kernel, packages };
  }

  #step(step: string): void {
    this.order.signal.throwIfAborted();
    this.order.onProgress(step);
  }

  /** Resolves to dpkg's status file. */
  async #unpackBase(files: readonly string[]): Promise<string> {
    const root = this.#root;
    mkdirSync(join(root, 'var/lib/dpkg/info'), { recursive: true });
    for (const name of ['bin', 'sbin', 'lib', 'lib64']) {
      mkdirSync(join(root, 'usr', name), { recursive: true });
      symlinkSync(`usr/${name}`, join(root, name));
    }
    const limit = pLimit(availableParallelism());
    const unpack = (file: string): Promise<string> =>
      limit(() => this.programs.run('sh', [guestFile('unpack.sh'), root, file]));
    const status = `${(await allEnded(files.map(unpack))).join('\n')}\n`;
    writeFileSync(join(root, 'var/lib/dpkg/status'), status);
    await this.programs.run('sh', [guestFile('configure.sh'), root]);
    return status;
  }

  /** Resolves to the kernel's release. */
  async #unpackBoot(files: readonly string[]): Promise<string> {
    const [tree, boot] = [join(this.#scratch, 'boot'), join(this.#image, IMAGE_FILES.boot)];
    const script = 'for file; do dpkg-deb --extract "$file" "$0" || exit; done';
    await this.programs.run('sh', ['-c', script, tree, ...files]);
    const paths = readdirSync(tree, { recursive: true, encoding: 'utf8' });
    const find = (pattern: RegExp): string | undefined => paths.find((path) => pattern.test(path));
    mkdirSync(join(boot, 'modules'), { recursive: true });
    for (const [at, name] of MODULES.entries()) {
      const path = find(new RegExp(`/${name}\\.ko(\\.xz)?$`));
      if (path) renameSync(join(tree, path), join(boot, 'modules', `${at}-${basename(path)}`));
    }
    renameSync(join(tree, must(find(/(^|\/)bin\/busybox$/))), join(boot, 'busybox'));
    const kernel = must(find(/^boot\/vmlinuz-/));
    renameSync(join(tree, kernel), join(this.#image, IMAGE_FILES.kernel));
    return kernel.replace('boot/vmlinuz-', '');
  }

  async #makeDisk(): Promise<void> {
    const [{ programs }, disk] = [this, join(this.#image, IMAGE_FILES.root)];
    const format = ['-q', '-t', 'ext4', '-O', '^has_journal', '-E', 'root_owner=0:0,nodiscard'];
    await programs.run('mke2fs', [...format, '-d', this.#root, disk, ROOT_SIZE]);
    // The files are this user's, and have to be root's.
    const script = String.raw`find . -mindepth 1 -printf 'sif "/%P" uid 0\nsif "/%P" gid 0\n' | "$0" -w -f - "$1" >/dev/null`;
    await programs.run('sh', ['-c', script, programs.find('debugfs'), disk], { cwd: this.#root });
  }

  /** Their scripts need a real root, and a guest has one. */
  async #install(total: number): Promise<void> {
    const { settings, signal, onProgress } = this.order;
    this.#step(`Installing ${count(total, 'package')} in a guest`);
    const place = { image: this.#image, folder: join(this.#scratch, 'run'), disk: null };
    mkdirSync(place.folder);
    const vm = await this.provider.create({ ...settings, ...place, network: false }, signal);
    const output = new BoundedOutput();
    let unended = '';
    const onOutput = (data: Buffer): void => {
      output.add(data);
      const lines = (unended + data.toString()).split(/[\r\n]/);
      unended = (lines.pop() ?? '').slice(0, MAX_STEP_CHARS);
      for (const step of lines.flatMap((line) => STEP.exec(line)?.[0] ?? [])) onProgress(step);
    };
    const code = await vm
      .execute({ script: INSTALL, signal, onOutput })
      .finally(() => vm.destroy());
    if (code === 0 || code === null) return;
    const message = `The packages could not be installed:\n${excerptOf(output.toString())}`;
    throw new Problem('system_failed', message, 'Build without the one that fails.');
  }
}

function remove(path: string): void {
  rmSync(path, { recursive: true, force: true });
}

/** Like `Promise.all`, but nothing is still writing when it rejects. */
async function allEnded<Work extends readonly Promise<unknown>[] | []>(
  work: Work,
): Promise<{ -readonly [At in keyof Work]: Awaited<Work[At]> }> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
