import { IndexFile } from '../../git/index-file.js';
import type { Layout } from '../layout.js';
import { Pool, type PoolParts } from '../pool.js';
import { Supplier } from '../supplier.js';
import type { TakeOptions, Workspace, WorkspacePool } from '../workspace.js';
import { Overlay } from './overlay.js';
import { overlaysWork, shouldMount } from './probe.js';
import type { SharedCheckout } from './source-layer.js';

/**
 * Workspaces as overlays on one shared checkout. Plain checkouts serve where overlays do not work,
 * and for reading, since this process is outside of every overlay's namespace.
 */
export class OverlayPool implements WorkspacePool {
  readonly #checkouts: Pool;
  readonly #overlays: Pool;
  #inUse: Pool;
  #probe: Promise<boolean> | undefined;
  #shared: Promise<SharedCheckout> | undefined;

  constructor(
    private readonly parts: PoolParts,
    private readonly layout: Layout,
  ) {
    const supplier = new Supplier(
      parts,
      layout.newCheckout,
      async (dependency) =>
        (await this.#works()) && shouldMount(parts.repository.git, layout.newFolder(), dependency),
    );
    this.#checkouts = this.#inUse = new Pool(parts, supplier, layout.newCheckout);
    this.#overlays = new Pool(parts, supplier, (commit) => this.#newOverlay(commit));
  }

  async take(commit: string, options: TakeOptions): Promise<Workspace> {
    if (options.forReading) return this.#checkouts.take(commit, options);
    if (await this.#works()) this.#inUse = this.#overlays;
    return this.#inUse.take(commit, options);
  }

  room(): Promise<number> {
    return this.#inUse.room();
  }

  async close(): Promise<void> {
    await Promise.all([this.#checkouts.close(), this.#overlays.close()]);
  }

  #works(): Promise<boolean> {
    return (this.#probe ??= overlaysWork(this.parts.repository.git, this.layout.newFolder()));
  }

  async #newOverlay(commit: string): Promise<Overlay> {
    this.#shared ??= this.#share(commit).catch((error: unknown) => {
      this.#shared = undefined;
      throw error;
    });
    const [shared, origin] = await Promise.all([this.#shared, this.layout.origin()]);
    return new Overlay(origin, this.layout.newFolder(), this.parts.settings.caches, shared);
  }

  /** As a rule, this is the checkout that Strategize has read. */
  async #share(commit: string): Promise<SharedCheckout> {
    const { tree, indexFile } = await this.#checkouts.withdraw(commit);
    const { objectFormat } = await this.layout.origin();
    return { commit, tree, index: IndexFile.read(indexFile, objectFormat) };
  }
}
