import type { Machine } from '../machine/machine.js';
import { runProgram } from '../machine/program.js';
import { NO_SUPPLIES, type Supplies } from './dependencies.js';
import { remove } from './remove.js';
import type { Slot } from './slot.js';
import type { Supplier, SupplierParts } from './supplier.js';
import type { TakeOptions, Workspace, WorkspacePool } from './workspace.js';

/** Left for the journal, for git and for what the commands build. */
const SPARE_DISK_BYTES = 512 * 2 ** 20;
/** Work that is nearly done at its signal gets this long, so that a suspension does not lose it. */
const GRACE_MS = 2000;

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
    const slot = await this.#slotAt(commit, supplies, options);
    return {
      path: slot.path,
      env: slot.env,
      launcher: slot.launcher,
      stages: slot.stages,
      get view() {
        return slot.view;
      },
      capture: (ref, signal, onto) => this.#stoppable(slot, signal, slot.capture(ref, onto)),
      lendFiles: (from, paths) => slot.lendFiles(from, paths),
      reset: async (to, signal) => {
        const next = await this.supplier.for(to, { signal });
        await this.#stoppable(slot, signal, slot.reset(to, next));
      },
      liftLimit: (output, signal) => this.#stoppable(slot, signal, slot.liftLimit(output)),
      release: (options) => {
        if (options?.isAsCaptured) slot.trustCapture?.();
        if (this.#built.has(slot)) this.#free.push(slot);
      },
    };
  }

  /** Gives up a slot for good. It holds `commit` alone, and keeps no process. */
  async withdraw(commit: string): Promise<Slot> {
    const slot = await this.#slotAt(commit, NO_SUPPLIES, { emptyCaches: true });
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

  async #slotAt(commit: string, supplies: Supplies, options: Partial<TakeOptions>): Promise<Slot> {
    const used = this.#free.pop();
    const slot = used ?? (await this.newSlot(commit));
    try {
      await this.#stoppable(
        slot,
        options.signal,
        slot.reset(commit, supplies, options.emptyCaches),
      );
    } catch (error) {
      // Its last user may have wrecked it.
      await this.#discard(slot);
      if (used && !options.signal?.aborted) return this.#slotAt(commit, supplies, options);
      throw error;
    }
    this.#built.add(slot);
    return slot;
  }

  /** A command can leave what blocks git for good, such as a named pipe called `.gitignore`. */
  async #stoppable<T>(slot: Slot, signal: AbortSignal | undefined, work: Promise<T>): Promise<T> {
    let timer: NodeJS.Timeout | undefined;
    let killing: Promise<void> | undefined;
    const stop = (): void => {
      timer = setTimeout(() => {
        killing = slot.kill();
      }, GRACE_MS);
    };
    if (signal?.aborted) stop();
    else signal?.addEventListener('abort', stop);
    try {
      return await work;
    } finally {
      signal?.removeEventListener('abort', stop);
      clearTimeout(timer);
      if (killing) {
        await killing;
        await this.#discard(slot);
        signal?.throwIfAborted();
      }
    }
  }

  async #discard(slot: Slot): Promise<void> {
    this.#built.delete(slot);
    await slot.close();
    await remove(slot.folder);
  }
}

async function sizeOf({ folder, env }: Slot): Promise<number> {
  const { text } = await runProgram('du', ['-sk', folder], { cwd: '/', env, okCodes: [0, 1] });
  return (parseInt(text, 10) || 1) * 1024;
}
