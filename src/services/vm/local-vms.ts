import { availableParallelism, totalmem } from 'node:os';

import { deadlineOf } from '../../domain/deadline.js';
import { digestOf } from '../../domain/digest.js';
import { Problem } from '../../domain/problem.js';
import { vmSettingsIn, type VmSettings } from '../../domain/settings/vm.js';
import { VmUnavailable } from '../../domain/vm.js';
import { LocalBerth } from './berth.js';
import { readCredentials, type Credentials } from './credentials.js';
import { ImageBuild, type BuildOrder } from './image/building.js';
import { readImage, type ImageManifest } from './image/image.js';
import { agentVersion } from './image/initrd.js';
import { Programs } from './programs.js';
import type { VmProvider } from './provider.js';
import { QemuProvider } from './qemu/qemu-provider.js';
import { Space } from './space.js';
import type { Berth, VacateOptions, VmOrder, Vms, VmSpec, VmSummary } from './vms.js';

const VACATE_TIMEOUT_SECONDS = 60;

export interface VmsOptions {
  folder: string;
  env: NodeJS.ProcessEnv;
  /** Those of this machine's own config. No project, action or caller can name a credential. */
  credentials: () => Promise<VmSettings['credentials']>;
}

export class LocalVms implements Vms {
  readonly #programs: Programs;
  readonly #provider: VmProvider;
  readonly #agent = agentVersion();

  constructor(private readonly options: VmsOptions) {
    this.#programs = new Programs(options.env);
    this.#provider = new QemuProvider(this.#programs, options.folder);
  }

  async build({ settings, ...rest }: BuildOrder): Promise<ImageManifest> {
    const order = { ...rest, settings: this.effective(settings) };
    return new ImageBuild(this.options.folder, this.#programs, this.#provider, order).run();
  }

  async describe({ accelerator }: VmSettings): Promise<string> {
    for (const name of ['qemu-system-x86_64', 'mke2fs', 'flock'] as const)
      this.#programs.find(name);
    const { folder: image, kernel, packages } = readImage(this.options.folder);
    const extras = packages.length > 0 ? ` with ${packages.join(', ')}` : '';
    return `Linux ${kernel}${extras}, on ${await this.#provider.describe({ image, accelerator })}`;
  }

  effective(settings: VmSettings): VmSettings {
    const ownMb = Math.floor(totalmem() / 2 ** 20);
    if (settings.memory_mb > ownMb) {
      const message = `The VM cannot have ${settings.memory_mb} MB of memory on a machine with ${ownMb} MB.`;
      throw new VmUnavailable(message, 'Lower vm.memory_mb.');
    }
    const cores = Math.min(settings.cores, availableParallelism());
    return { ...settings, cores, ...vmSettingsIn(this.options.env) };
  }

  warmPoolSize({ warm_pool_size }: VmSettings): number {
    return vmSettingsIn(this.options.env).warm_pool_size ?? warm_pool_size;
  }

  async credentialsOf(user: string): Promise<Credentials> {
    const named = new Map(Object.entries(await this.options.credentials()));
    return readCredentials(named.get(user), this.options.env);
  }

  async specOf(order: VmOrder): Promise<VmSpec> {
    const [image, settings] = [readImage(this.options.folder), this.effective(order.settings)];
    const credentials = await this.credentialsOf(order.user);
    const { accelerator, memory_mb, cores, space_mb } = settings;
    const provider = await this.#provider.describe({ image: image.folder, accelerator });
    const parts = [image.id, provider, this.#agent, memory_mb, cores, space_mb, credentials.writes];
    const fingerprint = digestOf(JSON.stringify(parts));
    return { ...order, settings, image, credentials, fingerprint };
  }

  async occupy(
    spec: VmSpec,
    signal: AbortSignal,
    notice: (message: string) => void,
  ): Promise<Berth> {
    const space = this.#space(spec.user);
    const letGo = await space.hold(signal, (pid) =>
      notice(`Waiting for the VM, which process ${pid ?? 'unknown'} has.`),
    );
    return new LocalBerth(spec, {
      programs: this.#programs,
      provider: this.#provider,
      space,
      letGo,
      notice,
    });
  }

  list(): VmSummary[] {
    return Space.usersIn(this.options.folder)
      .sort()
      .map((user): VmSummary => {
        const { holder: pid, snapshots } = this.#space(user);
        const last = snapshots.last();
        const snapshot =
          last && last !== 'damaged'
            ? { id: last.id, taken_at: last.taken_at, bytes: snapshots.bytesOf(last) }
            : null;
        return { user, state: pid === null ? 'stopped' : 'running', pid, snapshot };
      });
  }

  async vacate(user: string, { erase, onProgress }: VacateOptions): Promise<void> {
    const space = this.#space(user);
    const { signal, clear } = deadlineOf({ seconds: VACATE_TIMEOUT_SECONDS });
    const onWait = (pid: number | null): void =>
      onProgress?.(
        `Waiting up to ${VACATE_TIMEOUT_SECONDS} s for process ${pid ?? 'unknown'} to let go of the VM.`,
      );
    const letGo = await space
      .hold(signal, onWait)
      .catch((error: unknown) => {
        if (!signal.aborted) throw error;
        const message = `The VM of ${user} is at work for a plan in process ${space.holder}.`;
        throw new Problem('wrong_state', message, 'Let the plan end, or suspend it.');
      })
      .finally(clear);
    try {
      if (erase) space.snapshots.drop();
    } finally {
      letGo();
    }
  }

  #space(user: string): Space {
    return new Space(this.#programs, this.options.folder, user);
  }
}
