import type { Machine } from '../machine/machine.js';
import { runProgram } from '../machine/program.js';
import { NO_SUPPLIES, type Supplies } from './dependencies.js';
import { remove } from './remove.js';
import type { Slot } from './slot.js';
import type { Supplier, SupplierParts } from './supplier.js';
import type { TakeOptions, Workspace, WorkspacePool } from './workspace.js';

/** Left for the journal, for git and for what the commands build. */
const SPARE_DISK_BYTES = 512 * 2 ** 20;

export interface PoolParts extends SupplierParts {
  folder: string;
  machine: Machine;
}

/** Slots that are made when none is free, and moved to another commit for each new user. */
export class Pool implements WorkspacePool {
  readonly #free: Slot[] = [];
  readonly #built = new Set<Slot>();
  #slotBytes: Promise<number> | undefined;

  constructor(
    private readonly parts: PoolParts,
    private readonly supplier: Supplier,
    private readonly newSlot: (commit: string) => Promise<Slot>,
  ) {}

  async take(commit: string, options: TakeOptions): Promise<Workspace> {
    const supplies = await this.supplier.for(commit, options);
    const slot = await this.#slotAt(commit, supplies, options.emptyCaches);
    return {
      path: slot.path,
      env: slot.env,
      launcher: slot.launcher,
      capture: (ref) => slot.capture(ref),
      lendFiles: (from, paths) => slot.lendFiles(from, paths),
      reset: async (to, signal) => slot.reset(to, await this.supplier.for(to, { signal })),
      liftLimit: (output) => slot.liftLimit(output),
      release: () => void this.#free.push(slot),
    };
  }

  /** Gives up a slot for good. It holds `commit` alone, and keeps no process. */
  async withdraw(commit: string): Promise<Slot> {
    const slot = await this.#slotAt(commit, NO_SUPPLIES, true);
    this.#built.delete(slot);
    await slot.close();
    return slot;
  }

  async room(): Promise<number> {
    const [slot] = this.#built;
    if (!slot) return Infinity;
    const slotBytes = await (this.#slotBytes ??= sizeOf(slot));
    const freeBytes = await this.parts.machine.freeDiskBytes(this.parts.folder);
    return this.#built.size + Math.max(0, Math.floor((freeBytes - SPARE_DISK_BYTES) / slotBytes));
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.#slotBytes]);
    await Promise.all([...this.#built].map((slot) => slot.close()));
  }

  async #slotAt(commit: string, supplies: Supplies, emptyCaches = false): Promise<Slot> {
    const used = this.#free.pop();
    const slot = used ?? (await this.newSlot(commit));
    try {
      await slot.reset(commit, supplies, emptyCaches);
    } catch (error) {
      // Its last user may have wrecked it.
      this.#built.delete(slot);
      await slot.close();
      await remove(slot.folder);
      if (used) return this.#slotAt(commit, supplies, emptyCaches);
      throw error;
    }
    this.#built.add(slot);
    return slot;
  }
}

async function sizeOf({ folder, env }: Slot): Promise<number> {
  const { text } = await runProgram('du', ['-sk', folder], { cwd: '/', env, okCodes: [0, 1] });
  return (parseInt(text, 10) || 1) * 1024;
}
