import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';

import writeFileAtomic from 'write-file-atomic';
import { z } from 'zod';

import { VmLost } from '../../domain/vm.js';
import type { Programs } from './programs.js';

const CHUNK_BYTES = 2 ** 20;

const snapshotSchema = z.object({
  id: z.string().regex(/^[0-9a-f]+$/),
  taken_at: z.string(),
  /** Its disk is of use only to this user, over this image. */
  user: z.string(),
  image: z.string(),
  /** Its memory is of use only while this stays the same. */
  fingerprint: z.string(),
  /** What plans have run to prepare its disk. */
  preparations: z.array(z.string()).default([]),
  memory_crc: z.int(),
  /** To read all of the disk would cost more than a restore does. */
  disk: z.object({ bytes: z.int(), modified_ms: z.number() }),
});
export type Snapshot = z.infer<typeof snapshotSchema>;

/** The one snapshot of a space. Its manifest is written last, so it is whole or is the one before. */
export class Snapshots {
  readonly #manifest: string;
  readonly #all: string;

  constructor(
    private readonly programs: Programs,
    space: string,
  ) {
    this.#manifest = join(space, 'snapshot.json');
    this.#all = join(space, 'snapshots');
  }

  /** Null if there has been none. */
  last(): Snapshot | 'damaged' | null {
    try {
      const snapshot = snapshotSchema.parse(JSON.parse(readFileSync(this.#manifest, 'utf8')));
      return statSync(this.#file(snapshot, 'disk')).size === snapshot.disk.bytes
        ? snapshot
        : 'damaged';
    } catch {
      return statSync(this.#manifest, { throwIfNoEntry: false }) ? 'damaged' : null;
    }
  }

  /** The room that it takes on this machine. */
  bytesOf(snapshot: Snapshot): number {
    const blocks = (name: 'memory' | 'disk'): number =>
      statSync(this.#file(snapshot, name), { throwIfNoEntry: false })?.blocks ?? 0;
    return 512 * (blocks('memory') + blocks('disk'));
  }

  copyDisk(snapshot: Snapshot, to: string): Promise<void> {
    return this.#copy(this.#file(snapshot, 'disk'), to);
  }

  /** Each part overwrites the one before. It throws at the end if the snapshot is not as it was written. */
  async *memoryOf(snapshot: Snapshot): AsyncIterable<Buffer> {
    const [file, chunk] = [
      await open(this.#file(snapshot, 'memory')),
      Buffer.allocUnsafe(CHUNK_BYTES),
    ];
    let crc = 0;
    try {
      for (let size; (size = (await file.read(chunk)).bytesRead) > 0;) {
        crc = crc32(chunk.subarray(0, size), crc);
        yield chunk.subarray(0, size);
      }
    } finally {
      await file.close();
    }
    const isDiskKept = statSync(this.#file(snapshot, 'disk')).mtimeMs === snapshot.disk.modified_ms;
    if (crc !== snapshot.memory_crc || !isDiskKept) throw new VmLost('its snapshot is damaged');
  }

  async keep(
    about: Pick<Snapshot, 'user' | 'image' | 'fingerprint' | 'preparations'>,
    memory: AsyncIterable<Buffer>,
    disk: string,
  ): Promise<Snapshot> {
    const name = { id: randomBytes(6).toString('hex') };
    mkdirSync(join(this.#all, name.id), { recursive: true, mode: 0o700 });
    try {
      const memory_crc = await save(memory, this.#file(name, 'memory'));
      await this.#copy(disk, this.#file(name, 'disk'));
      const copy = await open(this.#file(name, 'disk'));
      const { size: bytes, mtimeMs: modified_ms } = await copy.stat();
      await copy.sync().finally(() => copy.close());
      const taken_at = new Date().toISOString();
      const snapshot = { ...name, ...about, taken_at, memory_crc, disk: { bytes, modified_ms } };
      await writeFileAtomic(this.#manifest, JSON.stringify(snapshot), { mode: 0o600 });
      return snapshot;
    } finally {
      this.sweep();
    }
  }

  /** Deletes all that the manifest does not name. */
  sweep(): void {
    const last = this.last();
    mkdirSync(this.#all, { recursive: true, mode: 0o700 });
    for (const id of readdirSync(this.#all))
      if (typeof last === 'string' || id !== last?.id)
        rmSync(join(this.#all, id), { recursive: true });
  }

  drop(): void {
    rmSync(this.#manifest, { force: true });
    this.sweep();
  }

  #file({ id }: Pick<Snapshot, 'id'>, name: 'memory' | 'disk'): string {
    return join(this.#all, id, name);
  }

  async #copy(from: string, to: string): Promise<void> {
    await this.programs.run('cp', ['--reflink=auto', '--', from, to]);
  }
}

/** Resolves to the checksum, once the file is durable. */
async function save(memory: AsyncIterable<Buffer>, path: string): Promise<number> {
  const file = await open(path, 'wx', 0o600);
  try {
    let crc = 0;
    for await (const data of memory) {
      crc = crc32(data, crc);
      await file.writeFile(data);
    }
    await file.sync();
    return crc;
  } finally {
    await file.close();
  }
}
