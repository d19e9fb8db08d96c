import { createHash, randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { readFile, stat, writeFile } from 'node:fs/promises';

import type { ObjectStore } from 'nats';

import type { Parcel } from '../../domain/cluster/parcels.js';
import { Problem } from '../../domain/problem.js';
import type { Link } from './link.js';
import { BUCKETS, OBJECTS } from './streams.js';
import { SubjectLog } from './subject-log.js';

/** The client holds an object whole while it sends it, and a failure costs only the part at hand. */
const PART_BYTES = 4 * 2 ** 20;
const MAX_INLINE_BYTES = 32 * 1024;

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

  /** The client's own way leaves a message for each object, which every later listing would have. */
  async drop(owner: string): Promise<void> {
    for (const [subject] of await this.#log(`${OBJECTS.names}.*`).subjects()) {
      const name = Buffer.from(subject.slice(subject.lastIndexOf('.') + 1), 'base64url').toString();
      if (!name.startsWith(`${owner}/`)) continue;
      const info = await this.#withStore((store) => store.info(name));
      if (info) await this.#log(`${OBJECTS.chunks}.${info.nuid}`).purge();
      await this.#log(subject).purge();
    }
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
    else for (const name of parcel.objects) yield await this.#read(name);
  }

  async #read(name: string): Promise<Buffer> {
    const info = await this.#withStore((store) => store.info(name));
    const chunks: Uint8Array[] = [];
    if (info && !info.deleted) {
      const log = this.#log(`${OBJECTS.chunks}.${info.nuid}`);
      for await (const page of log.pages(0, info.revision))
        chunks.push(...page.map(({ data }) => data));
    }
    const whole = Buffer.concat(chunks);
    const digest = `SHA-256=${createHash('sha256').update(whole).digest('base64url')}=`;
    if (digest === info?.digest) return whole;
    const message = `The object ${name} is missing from NATS at ${this.link.where}, or is damaged.`;
    throw new Problem('journal_failed', message, 'Its plan may have been pruned.');
  }

  /** The client reads and lists objects through a consumer, which may be put on a server that is dead. */
  #log(subject: string): SubjectLog {
    return new SubjectLog(this.link, OBJECTS.stream, subject);
  }

  #withStore<T>(work: (store: ObjectStore) => Promise<T>): Promise<T> {
    return this.link.persist(async () =>
      work((this.#store ??= await this.link.js.views.os(BUCKETS.objects))),
    );
  }
}
