import { createHash } from 'node:crypto';
import {
  closeSync,
  lstatSync,
  openSync,
  readdirSync,
  readlinkSync,
  readSync,
  constants,
  type Stats,
} from 'node:fs';
import { setImmediate as turn } from 'node:timers/promises';

import { VmUnavailable } from '../../domain/vm.js';
import { rawIn } from '../machine/raw-paths.js';
import { isGit, MAX_ENTRIES } from './listing.js';
import { PART_BYTES, type GuestEntry, type GuestWrite, type RawPath } from './provider.js';

const ENTRIES_PER_TURN = 2000;
/** The clock of a file system is coarse, so a file this young can change and keep its times. */
const RACY_MS = 2000;

export interface HostEntry extends Pick<GuestEntry, 'kind' | 'mode' | 'stamp'> {
  modifiedSeconds: number;
  /** Of its content, where it was too young for its stamp to be relied on. */
  digest?: string;
}

/** A folder of the host, by raw paths. It follows no link. */
export class HostTree {
  constructor(private readonly root: string) {}

  at(path: RawPath): string | Buffer {
    return rawIn(this.root, path);
  }

  entry(path: RawPath): HostEntry | undefined {
    const [nowMs, stats] = [Date.now(), lstatSync(this.at(path), { throwIfNoEntry: false })];
    const kind = stats && kindOf(stats);
    if (!stats || !kind) return undefined;
    const { mode, size, mtimeMs, ctimeMs } = stats;
    const stamp = kind === 'folder' ? String(mode) : `${mode} ${size} ${mtimeMs} ${ctimeMs}`;
    const entry = { kind, stamp, mode: mode & 0o777, modifiedSeconds: Math.floor(mtimeMs / 1000) };
    const isRacy = kind !== 'folder' && Math.abs(nowMs - ctimeMs) < RACY_MS;
    return isRacy ? { ...entry, digest: this.#digestOf(path, entry) } : entry;
  }

  /** As git does, it compares the content of what was racy. */
  hasChanged(path: RawPath, before: HostEntry | undefined, now: HostEntry): boolean {
    if (before?.stamp !== now.stamp) return true;
    if (before.digest === undefined) return false;
    return before.digest !== (now.digest ?? this.#digestOf(path, now));
  }

  #digestOf(path: RawPath, entry: HostEntry): string {
    const hash = createHash('sha256');
    for (const { data = '' } of this.writesOf(path, entry, path)) hash.update(data);
    return hash.digest('base64');
  }

  /** All but `.git`. A folder comes before what is in it. */
  async scan(): Promise<Map<RawPath, HostEntry>> {
    const [entries, folders] = [new Map<RawPath, HostEntry>(), ['']];
    for (const folder of folders) {
      for (const name of readdirSync(this.at(folder), 'latin1')) {
        const entry = isGit(name) ? undefined : this.entry(folder + name);
        if (!entry) continue;
        entries.set(folder + name, entry);
        if (entry.kind === 'folder') folders.push(`${folder}${name}/`);
        if (entries.size > MAX_ENTRIES) throw tooLarge();
        if (entries.size % ENTRIES_PER_TURN === 0) await turn();
      }
    }
    return entries;
  }

  /** What makes the same entry at `to` in a guest. */
  *writesOf(
    path: RawPath,
    { kind, mode, modifiedSeconds }: HostEntry,
    to: RawPath,
  ): Generator<GuestWrite, void, void> {
    if (kind === 'folder') return yield { kind, path: to, mode };
    if (kind === 'link')
      return yield { kind, path: to, data: readlinkSync(this.at(path), 'buffer') };
    const file = openSync(this.at(path), constants.O_RDONLY | constants.O_NOFOLLOW);
    try {
      for (let offset = 0, size = PART_BYTES; size === PART_BYTES; offset += size) {
        size = readSync(file, part);
        yield {
          kind,
          path: to,
          mode,
          modifiedSeconds,
          offset,
          data: Buffer.from(part.subarray(0, size)),
        };
      }
    } finally {
      closeSync(file);
    }
  }
}

/** Shared, since each part is copied before anything else can run. */
const part = Buffer.allocUnsafe(PART_BYTES);

function kindOf(stats: Stats): HostEntry['kind'] | undefined {
  if (stats.isDirectory()) return 'folder';
  if (stats.isSymbolicLink()) return 'link';
  return stats.isFile() ? 'file' : undefined;
}

function tooLarge(): VmUnavailable {
  const message = `The workspace has over ${MAX_ENTRIES} files, which is more than a VM takes.`;
  return new VmUnavailable(message, 'Run this plan in the sandbox.');
}
