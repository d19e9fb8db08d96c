import {
  accessSync,
  constants,
  mkdtempSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';

import { initrdFor } from '../image/initrd.js';
import type { Programs } from '../programs.js';
import type { Blueprint, Vm, VmProvider } from '../provider.js';
import { argumentsFor, INITRD, type Launch } from './command-line.js';
import { confined, findConfinement } from './confinement.js';
import { QemuProcess } from './qemu-process.js';
import { QemuVm } from './qemu-vm.js';

const QEMU = 'qemu-system-x86_64';
/** With a KVM that works, the kernel is up in a fraction of this. A nested one may hang. */
const PROBE_TIMEOUT_MS = 5000;

type Choice = Pick<Blueprint, 'image' | 'accelerator'>;

/** QEMU's `microvm` machine. */
export class QemuProvider implements VmProvider {
  #bubblewrap: Promise<string | null> | undefined;
  #kvm: Promise<boolean> | undefined;
  readonly #versions = new Map<number, Promise<string>>();

  constructor(
    private readonly programs: Programs,
    private readonly folder: string,
  ) {}

  async describe(choice: Choice): Promise<string> {
    const version = await this.#version();
    const how = (await this.#hasKvm(choice)) ? 'KVM' : 'software emulation';
    const walls = (await this.#confinement()) ? 'bubblewrap and seccomp' : 'seccomp alone';
    return `QEMU ${version} with ${how}, confined by ${walls}`;
  }

  async create(blueprint: Blueprint, signal: AbortSignal): Promise<Vm> {
    const purpose = blueprint.disk === null ? 'build' : 'work';
    const qemu = await this.#launch({
      ...blueprint,
      purpose,
      hasKvm: await this.#hasKvm(blueprint),
    });
    return new QemuVm(qemu, blueprint).boot(signal);
  }

  async restore(
    blueprint: Blueprint,
    memory: AsyncIterable<Buffer>,
    signal: AbortSignal,
  ): Promise<Vm> {
    const hasKvm = await this.#hasKvm(blueprint);
    const qemu = await this.#launch({ ...blueprint, purpose: 'restore', hasKvm });
    return new QemuVm(qemu, blueprint).resume(memory, signal);
  }

  async #launch(launch: Launch): Promise<QemuProcess> {
    const [qemu, bubblewrap] = [this.programs.find(QEMU), await this.#confinement()];
    if (launch.purpose !== 'restore')
      writeFileSync(join(launch.folder, INITRD), initrdFor(launch.image));
    const program = bubblewrap ? confined(bubblewrap, qemu, launch) : [qemu];
    return new QemuProcess([...program, ...argumentsFor(launch)], launch.folder);
  }

  #confinement(): Promise<string | null> {
    return (this.#bubblewrap ??= findConfinement(this.programs.env));
  }

  /** QEMU may be upgraded under a server. */
  #version(): Promise<string> {
    const { mtimeMs } = statSync(this.programs.find(QEMU));
    const version =
      this.#versions.get(mtimeMs) ??
      this.programs.run(QEMU, ['--version']).then((text) => /\d[\d.]+/.exec(text)?.[0] ?? '');
    this.#versions.set(mtimeMs, version);
    return version;
  }

  async #hasKvm({ image, accelerator }: Choice): Promise<boolean> {
    return (
      accelerator === 'auto' && mayOpen('/dev/kvm') && (this.#kvm ??= this.#recallProbe(image))
    );
  }

  /** The answer holds until the machine restarts. */
  async #recallProbe(image: string): Promise<boolean> {
    const [file, boot] = [
      join(this.folder, 'kvm'),
      readFileSync('/proc/sys/kernel/random/boot_id', 'utf8'),
    ];
    const known = mayOpen(file) ? readFileSync(file, 'utf8') : '';
    if (known.startsWith(boot)) return known.endsWith('true');
    const works = await this.#probe(image);
    writeFileSync(file, `${boot}${works}`);
    return works;
  }

  async #probe(image: string): Promise<boolean> {
    const folder = mkdtempSync(join(this.folder, 'probe-'));
    try {
      const machine = { memory_mb: 256, cores: 1, disk: null, network: false };
      const qemu = await this.#launch({
        ...machine,
        image,
        folder,
        hasKvm: true,
        purpose: 'probe',
      });
      await qemu.during('the probe', PROBE_TIMEOUT_MS, qemu.ended).catch(() => undefined);
      return qemu.console.includes('guest: started');
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }
}

function mayOpen(path: string): boolean {
  try {
    accessSync(path, constants.R_OK | constants.W_OK);
    return true;
  } catch {
    return false;
  }
}
