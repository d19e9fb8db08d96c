import { rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { must } from '../../domain/collections.js';
import { SpaceDamaged, type VmLost } from '../../domain/vm.js';
import { MirroredWorkspace } from './mirrored-workspace.js';
import type { Programs } from './programs.js';
import type { Blueprint, Vm, VmProvider } from './provider.js';
import type { Snapshot } from './snapshots.js';
import type { Space } from './space.js';
import type { Berth, GuestWorkspace, Original, VmSpec } from './vms.js';

const AFRESH = 'so the VM starts afresh, without what was installed in it.';
const MAX_PREPARATIONS = 1000;

export interface BerthParts {
  programs: Programs;
  provider: VmProvider;
  space: Space;
  letGo: () => void;
  notice: (message: string) => void;
}

/** A VM runs on a copy of its snapshot's disk, so no crash can spoil the snapshot. */
export class LocalBerth implements Berth {
  readonly preparations: Set<string>;
  readonly #blueprint: Blueprint & { disk: string };
  readonly #workspaces = new Map<string, MirroredWorkspace>();
  #snapshot: Snapshot | null;
  #vm: Vm | undefined;

  constructor(
    private readonly spec: VmSpec,
    private readonly parts: BerthParts,
  ) {
    const { run: folder, snapshots } = parts.space;
    const { settings, network, image } = spec;
    this.#blueprint = {
      ...settings,
      network,
      folder,
      image: image.folder,
      disk: join(folder, 'disk'),
    };
    const last = snapshots.last();
    const isDamaged = last === 'damaged' || (last !== null && last.user !== spec.user);
    this.#snapshot = !isDamaged && last?.image === image.id ? last : null;
    this.preparations = new Set(this.#snapshot?.preparations);
    if (last && !this.#snapshot)
      parts.notice(`${isDamaged ? 'The snapshot is damaged' : 'The image is new'}, ${AFRESH}`);
  }

  get canRestore(): boolean {
    return this.#snapshot?.fingerprint === this.spec.fingerprint;
  }

  get snapshotId(): string | null {
    return this.#snapshot?.id ?? null;
  }

  get packages(): readonly string[] {
    return this.spec.image.packages;
  }

  get isWanted(): boolean {
    return this.parts.space.isWanted;
  }

  get ended(): Promise<VmLost> {
    return must(this.#vm).ended;
  }

  async restore(signal: AbortSignal): Promise<void> {
    const [{ provider, space }, snapshot] = [this.parts, must(this.#snapshot)];
    await space.snapshots.copyDisk(snapshot, this.#blueprint.disk);
    this.#vm = await provider.restore(this.#blueprint, space.snapshots.memoryOf(snapshot), signal);
  }

  async boot(signal: AbortSignal): Promise<void> {
    await this.#makeDisk();
    try {
      this.#vm = await this.parts.provider.create(this.#blueprint, signal);
    } catch (error) {
      if (!(error instanceof SpaceDamaged && this.#snapshot)) throw error;
      this.parts.notice(`The disk of the snapshot is damaged, ${AFRESH}`);
      this.#snapshot = null;
      this.preparations.clear();
      await this.boot(signal);
    }
  }

  inject(): Promise<void> {
    return must(this.#vm).write(this.spec.credentials.writes);
  }

  async snapshot(): Promise<void> {
    const { user, image, fingerprint } = this.spec;
    this.#workspaces.clear();
    await must(this.#vm).snapshot(async (memory) => {
      const preparations = [...this.preparations].slice(-MAX_PREPARATIONS);
      const about = { user, image: image.id, fingerprint, preparations };
      this.#snapshot = await this.parts.space.snapshots.keep(about, memory, this.#blueprint.disk);
    });
  }

  workspace(original: Original): GuestWorkspace {
    const workspace =
      this.#workspaces.get(original.path) ??
      new MirroredWorkspace(must(this.#vm), statSync(this.#blueprint.disk).size);
    this.#workspaces.set(original.path, workspace);
    return workspace.of(original);
  }

  async forget(paths: Iterable<string>): Promise<void> {
    for (const path of paths) {
      const workspace = this.#workspaces.get(path);
      this.#workspaces.delete(path);
      await workspace?.remove();
    }
  }

  async leave(): Promise<void> {
    await this.#vm?.destroy();
    this.parts.letGo();
  }

  /** The host never reads a file system that a guest has written. The guest grows it at its boot. */
  async #makeDisk(): Promise<void> {
    const [{ programs, space }, { disk }] = [this.parts, this.#blueprint];
    rmSync(disk, { force: true });
    if (this.#snapshot) await space.snapshots.copyDisk(this.#snapshot, disk);
    else writeFileSync(disk, '', { mode: 0o600 });
    truncateSync(disk, Math.max(statSync(disk).size, this.spec.settings.space_mb * 2 ** 20));
    if (this.#snapshot) return;
    const layout = ['-b', '4096', '-i', '8192', '-m', '0', '-J', 'size=4'];
    const extended = 'root_owner=0:0,lazy_itable_init=1,lazy_journal_init=1,nodiscard';
    await programs.run('mke2fs', ['-q', '-t', 'ext4', ...layout, '-E', extended, disk]);
  }
}
