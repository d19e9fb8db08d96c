import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

import { must } from '../../../domain/collections.js';
import { isWithin } from '../../machine/paths.js';
import type { Dependency, Supplies } from '../dependencies.js';
import { copyDependency } from '../dependency-copy.js';
import type { Origin } from '../origin.js';
import { remove } from '../remove.js';
import { Slot } from '../slot.js';
import type { Capture } from '../workspace.js';
import { commitPaths } from './commit-paths.js';
import { overwrite } from './files.js';
import { Namespace } from './namespace.js';
import { Patch } from './patch.js';
import { readPlainFiles } from './plain-files.js';
import { SourceLayer, type SharedCheckout } from './source-layer.js';
import { WriteLayers } from './write-layers.js';
import { WriteFinder } from './writes.js';

/** What is named like a cache and is not ignored would be taken for the next user's work. */
const CLEAN = 'exec xargs -0 git clean -ffdq -- <"$1"';
/** `mv` copies a folder that it may not rename, and one in the upper layer alone may be renamed. */
const COPY_UP = 'cd ..; mv "$OLDPWD" "$OLDPWD.up"; mv "$OLDPWD.up" "$OLDPWD"';
const REFUSED_RENAME = /EXDEV|cross-device link/i;

/**
 * A slot that is a stack of layers. From the top: what commands write, the copied dependencies, how
 * its commit differs from the shared checkout, and that checkout. Git is shown only the paths that
 * differ, so no step reads all the files. A small reset is patched into the top layer; any other
 * drops that layer and mounts anew.
 */
export class Overlay extends Slot {
  readonly #namespace = new Namespace(this.folder, this.git);
  override readonly stages = this.#namespace.stages;
  readonly #writes = new WriteLayers(this, this.caches);
  readonly #copies = join(this.folder, 'copies');
  readonly #source: SourceLayer;
  readonly #lowers: string[];
  #patch: Patch;
  #finder = new WriteFinder();
  #supplies: Supplies | undefined;
  /** What the last capture found written, if there was no reset since. */
  #captured: { paths: string[]; isTrusted: boolean } | undefined;

  constructor(origin: Origin, folder: string, caches: readonly string[], shared: SharedCheckout) {
    super(origin, folder, caches);
    this.#source = new SourceLayer(this, this.#namespace, shared);
    this.#patch = this.#newPatch();
    this.#lowers = [this.#copies, this.#source.tree, shared.tree];
    // A command is started there before it enters the namespace.
    mkdirSync(this.path, { recursive: true });
  }

  get launcher(): string[] {
    return this.#namespace.launcher;
  }

  get view(): string {
    return this.#namespace.view;
  }

  protected get commit(): string {
    return this.#patch.commit;
  }

  async reset(commit: string, supplies: Supplies, emptyCaches = false): Promise<void> {
    const known = this.#captured?.isTrusted ? this.#captured.paths : undefined;
    this.#captured = undefined;
    const written = known ?? (this.#supplies ? this.#writtenPaths() : []);
    const kept = { supplies, caches: emptyCaches ? [] : this.caches };
    const isPatched =
      supplies === this.#supplies &&
      this.#writes.areDependenciesClean(emptyCaches) &&
      (await this.#patch.extend(commit, written, kept));
    if (isPatched && !this.#patch.isFull) return;
    await this.#orClose(this.#remount(commit, { written, isPatched }, supplies, emptyCaches));
  }

  protected async commitWrites(ref: string): Promise<Capture | null> {
    const { commit: base, index } = this.#patch;
    const paths = this.#writtenPaths();
    const written = paths.filter((path) => !isWithin(path, '.git'));
    const reading = readPlainFiles(this.origin, this.#namespace, index, written);
    // Git may run a filter, which may write.
    this.#captured = reading.left.length === 0 ? { paths, isTrusted: false } : undefined;
    const parts = { origin: this.origin, namespace: this.#namespace, indexFile: this.indexFile };
    return commitPaths(parts, { base, index, ref }, reading);
  }

  override trustCapture(): void {
    if (this.#captured) this.#captured.isTrusted = true;
  }

  async liftLimit(output: string): Promise<boolean> {
    if (this.#namespace.renamesFolders || !REFUSED_RENAME.test(output)) return false;
    const supplies = must(this.#supplies);
    await this.reset(this.#patch.commit, supplies);
    await this.#orClose(this.#copyUp(supplies));
    return true;
  }

  async close(): Promise<void> {
    await Promise.all([this.#namespace.close(), this.#writes.close()]);
  }

  kill(): Promise<void> {
    return this.#namespace.kill();
  }

  /** What a failure leaves mounted is not the workspace. Once that is gone, the pool replaces the slot. */
  #orClose(work: Promise<void>): Promise<void> {
    return work.catch(async (error: unknown) => {
      await this.close();
      throw error;
    });
  }

  async #remount(
    commit: string,
    { written, isPatched }: { written: readonly string[]; isPatched: boolean },
    supplies: Supplies,
    emptyCaches: boolean,
  ): Promise<void> {
    await this.#namespace.unmount();
    const old = this.#patch;
    await this.#source.moveTo(
      commit,
      [...written, ...old.paths],
      isPatched ? old.upper : undefined,
    );
    if (supplies !== this.#supplies) await this.#supply(supplies);
    const kept = this.#writes.renew(supplies, this.#source.index, emptyCaches);
    this.#patch = this.#newPatch();
    this.#finder = new WriteFinder();
    if (isPatched) this.#patch.inheritIndex(old);
    await this.#writes.dropOld();
    await this.#mount(supplies.mounted);
    if (kept.length === 0) return;
    overwrite(this.indexFile, this.#source.index.only([]).toBytes());
    await this.#namespace.runOn(CLEAN, kept);
  }

  async #copyUp({ mounted }: Supplies): Promise<void> {
    await this.#mount([]);
    await this.#namespace.run(COPY_UP, '');
    await this.#mount(mounted);
  }

  /** The overlay starts above `path`, so that `path` is a folder like any other. */
  #mount(dependencies: readonly Dependency[]): Promise<void> {
    return this.#namespace.mount(
      { target: this.tree, lowers: this.#lowers, upper: this.#writes.upper(0) },
      ...dependencies.map(({ root, path }, at) => ({
        target: join(this.path, path),
        lowers: [join(root, path)],
        upper: this.#writes.upper(at + 1),
      })),
    );
  }

  #writtenPaths(): string[] {
    const stack = {
      view: this.#namespace.view,
      upper: this.#rootIn(this.#writes.upper(0)),
      lowers: this.#lowers.map((layer) => this.#rootIn(layer)),
    };
    return this.#patch.byCommands(this.#finder.find(stack, this.#patch.index));
  }

  /** No command can write to a lower layer, so these copies last. */
  async #supply(supplies: Supplies): Promise<void> {
    if (this.#supplies) await remove(this.#copies);
    const root = this.#rootIn(this.#copies);
    for (const path of ['.git/info', ...supplies.mounted.map(({ path }) => path)]) {
      mkdirSync(join(root, path), { recursive: true });
    }
    writeFileSync(join(root, '.git/info/exclude'), this.ignore(supplies));
    for (const dependency of supplies.copied) await copyDependency(dependency, root, this.path);
    this.#supplies = supplies;
  }

  #newPatch(): Patch {
    return new Patch(this, this.#namespace, this.#rootIn(this.#writes.upper(0)), this.#source);
  }

  #rootIn(layer: string): string {
    return join(layer, basename(this.path));
  }
}
