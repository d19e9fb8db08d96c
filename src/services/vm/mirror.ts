import { randomBytes } from 'node:crypto';
import {
  chmodSync,
  closeSync,
  mkdirSync,
  openSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';

import { sum } from '../../domain/collections.js';
import { VmUnavailable } from '../../domain/vm.js';
import type { HostEntry, HostTree } from './host-tree.js';
import {
  PART_BYTES,
  type Guest,
  type GuestEntry,
  type GuestRead,
  type GuestWrite,
  type RawPath,
} from './provider.js';

/** A copy in the guest of a folder of the host. Only what has changed goes either way. */
export class Mirror {
  readonly folder = `/space/work/${randomBytes(6).toString('hex')}`;
  /** Each side as it was when the two last agreed. Null if that is not known. */
  #agreed: { host: Map<RawPath, HostEntry>; guest: Map<RawPath, GuestEntry> } | null = null;

  constructor(
    private readonly guest: Guest,
    /** No honest guest has more to send than its disk holds. */
    private readonly maxBytes: number,
  ) {}

  async send(tree: HostTree, signal?: AbortSignal): Promise<void> {
    const [agreed, host] = [this.#agreed, await tree.scan()];
    const gone = [...(agreed?.host ?? [])].filter(
      ([path, { kind }]) => host.get(path)?.kind !== kind,
    );
    const changed = [...host].filter(([path, entry]) =>
      tree.hasChanged(path, agreed?.host.get(path), entry),
    );
    if (agreed && gone.length + changed.length === 0) return void (agreed.host = host);
    const { folder } = this;
    function* writes(): Iterable<GuestWrite> {
      if (!agreed)
        yield* [{ kind: 'gone', path: folder } as const, { kind: 'folder', path: folder } as const];
      // From the inside out, so that no path leads through what has gone.
      for (const [path] of gone.toReversed()) yield { kind: 'gone', path: `${folder}/${path}` };
      for (const [path, entry] of changed) {
        signal?.throwIfAborted();
        yield* tree.writesOf(path, entry, `${folder}/${path}`);
      }
    }
    this.#agreed = null;
    await this.guest.write(writes());
    this.#agreed = { host, guest: await this.#list() };
  }

  /**
   * The guest is not believed. Its list is a tree without `.git`, all that changes kind is removed
   * first, files are made anew, and links come last. So no write can pass through a link.
   */
  async fetch(tree: HostTree, signal?: AbortSignal): Promise<void> {
    const agreed = this.#agreed;
    if (!agreed) return;
    this.#agreed = null;
    const [{ host }, guest] = [agreed, await this.#list()];
    const gone = [...host].filter(([path, { kind }]) => guest.get(path)?.kind !== kind);
    const changed = [...guest.values()].filter(
      ({ path, kind, stamp }) =>
        host.get(path)?.kind !== kind || agreed.guest.get(path)?.stamp !== stamp,
    );
    const of = (kind: GuestEntry['kind']): GuestEntry[] =>
      changed.filter((entry) => entry.kind === kind);
    // All of it counts, or each command could add as much again.
    const bytes = sum([...guest.values()], ({ kind, size }) => (kind === 'file' ? size : 0));
    if (bytes > this.maxBytes) throw tooMuch();
    for (const [path] of gone.toReversed()) {
      rmSync(tree.at(path), { recursive: true, force: true });
      host.delete(path);
    }
    for (const { path, mode } of of('folder')) {
      if (!host.has(path)) mkdirSync(tree.at(path));
      chmodSync(tree.at(path), mode | 0o700);
    }
    await this.#fetchFiles(tree, of('file'), signal);
    for (const { path, target } of of('link')) {
      if (host.has(path)) rmSync(tree.at(path));
      symlinkSync(Buffer.from(target, 'latin1'), tree.at(path));
    }
    for (const { path } of changed) {
      const entry = tree.entry(path);
      if (entry) host.set(path, entry);
    }
    this.#agreed = { host, guest };
  }

  remove(): Promise<void> {
    this.#agreed = null;
    return this.guest.write([{ kind: 'gone', path: this.folder }]);
  }

  async #list(): Promise<Map<RawPath, GuestEntry>> {
    return new Map((await this.guest.list(this.folder)).map((entry) => [entry.path, entry]));
  }

  async #fetchFiles(
    tree: HostTree,
    files: readonly GuestEntry[],
    signal?: AbortSignal,
  ): Promise<void> {
    const partsOf = ({ path, size }: GuestEntry): GuestRead[] =>
      Array.from({ length: Math.ceil(size / PART_BYTES) }, (_, at) => ({
        path: `${this.folder}/${path}`,
        offset: at * PART_BYTES,
        length: Math.min(PART_BYTES, size - at * PART_BYTES),
      }));
    const parts = this.guest.read(files.flatMap(partsOf))[Symbol.asyncIterator]();
    for (const entry of files) {
      rmSync(tree.at(entry.path), { force: true });
      const file = openSync(tree.at(entry.path), 'wx', entry.mode | 0o600);
      try {
        for (let left = entry.size; left > 0; left -= PART_BYTES) {
          signal?.throwIfAborted();
          writeFileSync(file, (await parts.next()).value as Buffer);
        }
      } finally {
        closeSync(file);
      }
    }
  }
}

function tooMuch(): VmUnavailable {
  const message = 'A command left files in the workspace that are larger than the disk of the VM.';
  return new VmUnavailable(message, 'Have it write sparse files elsewhere, or raise vm.space_mb.');
}
