import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';

import { sum } from '../../../domain/collections.js';
import { packOf, type PackedObject } from './pack-format.js';
import { draftsOf, PackGuards } from './pack-guards.js';

/** This many packs of one generation become one of the next. */
const PACKS_PER_MERGE = 8;
/** A pack of this size is left as it is, so no more than this is held in memory. */
const FULL_BYTES = 16 * 2 ** 20;
/** A git that has just listed the packs may yet open one that has been replaced since. */
const GRACE_MS = 500;
/** Some disks keep the times of files in steps of this length. */
const CLOCK_SLACK_MS = 2000;
/** The second is git's incremental one, since 2.47. */
const PACK_LISTS = ['multi-pack-index', 'multi-pack-index.d/multi-pack-index-chain'];

const fsync = promisify(fs.fsync);

interface WrittenPack {
  name: string;
  writtenMs: number;
}

interface SmallPack extends WrittenPack {
  objects: readonly PackedObject[];
  bytes: number;
  generation: number;
}

/**
 * Adds objects to a repository as packs, which take two files and two syncs however many objects
 * they hold. Git slows with each pack, so a new one takes in small ones that were written here
 * before. One call at a time.
 */
export class Packs {
  /** From the oldest, which is also the order of their generations, downwards. */
  readonly #small: SmallPack[] = [];
  #replaced: (WrittenPack & { replacedMs: number })[] = [];
  readonly #mode: number;
  readonly #guards: PackGuards;

  constructor(private readonly folder: string) {
    fs.mkdirSync(folder, { recursive: true });
    // Git has opened the folder to those whom `core.sharedRepository` names.
    this.#mode = fs.statSync(folder).mode & 0o444;
    this.#guards = new PackGuards(folder);
  }

  /** Resolves once they are on disk. No repack drops them before `release`. */
  async add(objects: readonly PackedObject[]): Promise<void> {
    let [kept, generation] = [this.#small.length, 0];
    while (this.#small[kept - (PACKS_PER_MERGE - 1)]?.generation === generation) {
      kept -= PACKS_PER_MERGE - 1;
      generation++;
    }
    const isFull = sum(this.#small, ({ bytes }) => bytes) >= FULL_BYTES;
    await this.#write(objects, isFull ? 0 : kept, generation);
    // To wait for twice the grace makes one sync of the folder serve many deletions.
    const nowMs = performance.now();
    if (this.#replaced.some(({ replacedMs }) => replacedMs < nowMs - 2 * GRACE_MS))
      await this.#deleteReplaced(nowMs - GRACE_MS);
  }

  /** Refs now lead to all that is worth keeping. */
  release(): void {
    this.#guards.removeAll();
  }

  /** Makes one pack of the small ones, and leaves that alone from then on. */
  async finish(): Promise<void> {
    if (this.#small.length > 1) await this.#write([], 0, 0);
    this.#small.length = 0;
    // A git that misses one looks again, and what it finds then stays.
    await this.#deleteReplaced(Infinity);
  }

  /** The new pack replaces the small ones after the first `kept`. */
  async #write(added: readonly PackedObject[], kept: number, generation: number): Promise<void> {
    const objects = [...this.#small.slice(kept).flatMap((small) => small.objects), ...added];
    const { name, pack, index } = packOf(objects);
    const writtenMs = Date.now();
    this.#guards.add(name);
    // Git finds a pack by its index, so that comes last.
    await this.#publish(name, { pack, idx: index });
    const replacedMs = performance.now();
    for (const { name, writtenMs } of this.#small.splice(kept))
      this.#replaced.push({ name, writtenMs, replacedMs });
    // The same objects make a pack of the same name.
    this.#replaced = this.#replaced.filter((replaced) => replaced.name !== name);
    if (pack.length < FULL_BYTES)
      this.#small.push({ name, objects, bytes: pack.length, generation, writtenMs });
  }

  async #publish(pack: string, files: Record<string, Buffer>): Promise<void> {
    const drafts = Object.entries(files).map(([ending, bytes]) => {
      const path = join(this.folder, draftsOf(pack) + randomUUID());
      return { name: `${pack}.${ending}`, bytes, path };
    });
    const writes = drafts.map(({ path, bytes }) =>
      synced(path, 'wx', (file) => {
        fs.fchmodSync(file, this.#mode);
        fs.writeFileSync(file, bytes);
      }),
    );
    try {
      await Promise.all(writes);
      for (const { path, name } of drafts) fs.renameSync(path, join(this.folder, name));
    } catch (error) {
      for (const { path } of drafts) fs.rmSync(path, { force: true });
      throw error;
    }
  }

  async #deleteReplaced(beforeMs: number): Promise<void> {
    const packs = this.#replaced.filter(({ replacedMs }) => replacedMs < beforeMs);
    if (packs.length === 0) return;
    this.#replaced = this.#replaced.slice(packs.length);
    // What has replaced them has to outlast a power cut that their deletion does.
    await synced(this.folder, 'r');
    // Git's own maintenance may have listed them there since, and then counts on them.
    const times = PACK_LISTS.map(
      (name) =>
        fs.statSync(join(this.folder, name), { throwIfNoEntry: false })?.mtimeMs ?? -Infinity,
    );
    const listedMs = Math.max(...times) + CLOCK_SLACK_MS;
    const deletions = packs
      .filter(({ writtenMs }) => writtenMs > listedMs)
      .map(async ({ name }) => {
        await fs.promises.unlink(join(this.folder, `${name}.idx`));
        await fs.promises.unlink(join(this.folder, `${name}.pack`));
      });
    // One that `git gc` has taken is gone already, and one that stays does no harm.
    await Promise.allSettled(deletions);
  }
}

async function synced(path: string, flags: string, write?: (file: number) => void): Promise<void> {
  const file = fs.openSync(path, flags);
  try {
    write?.(file);
    await fsync(file);
  } finally {
    fs.closeSync(file);
  }
}
