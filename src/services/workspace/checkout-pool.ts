import { join } from 'node:path';

import type { Machine } from '../machine/machine.js';
import { runProgram } from '../machine/program.js';
import { Checkout } from './checkout.js';
import type { Supplies } from './dependencies.js';
import { readOrigin, type Origin } from './origin.js';
import { remove } from './remove.js';
import { Supplier, type SupplierParts } from './supplier.js';
import type { TakeOptions, Workspace, WorkspacePool } from './workspace.js';

/** Left for the journal, for git and for what the commands build. */
const SPARE_DISK_BYTES = 512 * 2 ** 20;

export interface PoolParts extends SupplierParts {
  machine: Machine;
}

/** Checkouts that are made when none is free, and moved to another commit for each new user. */
export class CheckoutPool implements WorkspacePool {
  readonly #free: Checkout[] = [];
  readonly #built = new Set<Checkout>();
  readonly #supplier: Supplier;
  #origin: Promise<Origin> | undefined;
  #checkoutBytes: number | undefined;
  #made = 0;

  constructor(private readonly parts: PoolParts) {
    this.#supplier = new Supplier(parts, () => this.#newCheckout());
  }

  async take(commit: string, options: TakeOptions): Promise<Workspace> {
    const supplies = await this.#supplier.at(options.suppliedAs ?? commit, options);
    const checkout = await this.#checkoutAt(commit, supplies, options.emptyCaches);
    return {
      path: checkout.path,
      env: checkout.env,
      get launcher() {
        return checkout.launcher;
      },
      capture: (ref) => checkout.capture(ref),
      lendFiles: (from, paths) => checkout.lendFiles(from, paths),
      reset: async (to, signal) => checkout.reset(to, await this.#supplier.at(to, { signal })),
      release: () => void this.#free.push(checkout),
    };
  }

  async room(): Promise<number> {
    if (this.#checkoutBytes === undefined) return Infinity;
    const freeBytes = await this.parts.machine.freeDiskBytes(this.parts.folder);
    const more = Math.floor((freeBytes - SPARE_DISK_BYTES) / this.#checkoutBytes);
    return this.#built.size + Math.max(0, more);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#built].map((checkout) => checkout.close()));
  }

  async #checkoutAt(commit: string, supplies: Supplies, emptyCaches = false): Promise<Checkout> {
    const used = this.#free.pop();
    const checkout = used ?? (await this.#newCheckout());
    try {
      await checkout.reset(commit, supplies, emptyCaches);
    } catch (error) {
      // Its last user may have wrecked it.
      this.#built.delete(checkout);
      await checkout.close();
      await remove(checkout.folder);
      if (used) return this.#checkoutAt(commit, supplies, emptyCaches);
      throw error;
    }
    this.#built.add(checkout);
    this.#checkoutBytes ??= await sizeOf(checkout);
    return checkout;
  }

  async #newCheckout(): Promise<Checkout> {
    const { folder, repository, settings } = this.parts;
    const origin = await (this.#origin ??= readOrigin(repository.git));
    return new Checkout(origin, join(folder, String(++this.#made)), settings.caches);
  }
}

async function sizeOf({ path, env }: Checkout): Promise<number> {
  const { text } = await runProgram('du', ['-sk', '.'], { cwd: path, env, okCodes: [0, 1] });
  return Math.max(1, parseInt(text, 10)) * 1024;
}
