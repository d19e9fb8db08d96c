import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { readFile, stat, writeFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';

import { ErrorCode, NatsError, type ObjectStore } from 'nats';

import type { Parcel } from '../../domain/cluster/parcels.js';
import { Problem } from '../../domain/problem.js';
import type { Link } from './link.js';
import { BUCKETS } from './streams.js';

/** The client holds an object whole while it sends it, and a failure costs only the part at hand. */
const PART_BYTES = 4 * 2 ** 20;
const MAX_INLINE_BYTES = 32 * 1024;
/** A download that a server's death cuts short may never end by itself. */
const FIRST_DOWNLOAD_MS = 10_000;
const MAX_DOWNLOAD_MS = 300_000;

/** Carries bytes of any size. An object's name starts with its `owner`, by which it is dropped. */
export class Parcels {
  #store: ObjectStore | undefined;

  constructor(private readonly link: Link) {}

  async packFile(owner: string, path: string): Promise<Parcel> {
    if ((await stat(path)).size <= MAX_INLINE_BYTES)
      return { inline: await readFile(path, 'base64') };
    return this.#upload(owner, createReadStream(path, { highWaterMark: PART_BYTES }));
  }

  pack(owner: string, bytes: Uint8Array): Promise<Parcel> {
    const parts = Array.from({ length: Math.ceil(bytes.length / PART_BYTES) }, (_, at) =>
      bytes.subarray(at * PART_BYTES, (at + 1) * PART_BYTES),
    );
    return this.#upload(owner, parts);
  }

  unpackFile(parcel: Parcel, path: string): Promise<void> {
    return writeFile(path, this.#download(parcel));
  }

  async unpack(parcel: Parcel): Promise<Buffer> {
    const parts: Uint8Array[] = [];
    for await (const part of this.#download(parcel)) parts.push(part);
    return Buffer.concat(parts);
  }

  async drop(owner: string): Promise<void> {
    const objects = await this.#withStore((store) => store.list());
    for (const { name } of objects.filter(({ name }) => name.startsWith(`${owner}/`)))
      await this.#withStore((store) => store.delete(name));
  }

  async #upload(
    owner: string,
    parts: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
  ): Promise<Parcel> {
    const objects: string[] = [];
    for await (const part of parts) {
      const name = `${owner}/${randomUUID()}`;
      await this.#withStore((store) => store.putBlob({ name }, part));
      objects.push(name);
    }
    return { objects };
  }

  async *#download(parcel: Parcel): AsyncIterable<Uint8Array> {
    if ('inline' in parcel) yield Buffer.from(parcel.inline, 'base64');
    for (const name of 'objects' in parcel ? parcel.objects : []) {
      let patienceMs = FIRST_DOWNLOAD_MS / 2;
      const part = await this.#withStore((store) => {
        patienceMs = Math.min(MAX_DOWNLOAD_MS, patienceMs * 2);
        return within(patienceMs, store.getBlob(name));
      });
      if (!part) {
        const message = `The object ${name} is missing from NATS at ${this.link.where}.`;
        throw new Problem('journal_failed', message, 'Its plan may have been pruned.');
      }
      yield part;
    }
  }

  #withStore<T>(work: (store: ObjectStore) => Promise<T>): Promise<T> {
    return this.link.persist(async () =>
      work((this.#store ??= await this.link.js.views.os(BUCKETS.objects))),
    );
  }
}

async function within<T>(timeMs: number, work: Promise<T>): Promise<T> {
  const done = new AbortController();
  const late = sleep(timeMs, null, { signal: done.signal }).then(() => {
    throw NatsError.errorForCode(ErrorCode.Timeout);
  });
  return Promise.race([work, late]).finally(() => done.abort());
}
