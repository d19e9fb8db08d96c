import type { VmSettings } from '../../domain/settings/vm.js';
import type { VmLost } from '../../domain/vm.js';

/** The bytes of a path, one to a character, since a name need not be UTF-8. */
export type RawPath = string;

export interface GuestEntry {
  /** From the folder that was listed. It never leads out of it, or into a `.git`. */
  path: RawPath;
  kind: 'file' | 'folder' | 'link';
  mode: number;
  size: number;
  /** Of a link. */
  target: RawPath;
  /** It differs once the entry has changed. */
  stamp: string;
}

export interface GuestWrite {
  kind: GuestEntry['kind'] | 'gone';
  path: RawPath;
  mode?: number;
  modifiedSeconds?: number;
  /** Where in a file `data` goes. At 0, the file is made anew. */
  offset?: number;
  /** A part of a file, of at most `PART_BYTES`, or the target of a link. */
  data?: Buffer;
}

export interface GuestRead {
  path: RawPath;
  offset: number;
  /** At most `PART_BYTES`. */
  length: number;
}

export const PART_BYTES = 256 * 1024;

export interface GuestCommand {
  script: string;
  folder?: string;
  /** The folders of the space that it sees, and where. Without any, it sees all of the space. */
  binds?: readonly (readonly [source: string, target: string])[];
  variables?: Readonly<Record<string, string>>;
  signal?: AbortSignal;
  onOutput: (data: Buffer) => void;
}

/** What is inside a VM. Nothing that it answers can be trusted, beyond what these types promise. */
export interface Guest {
  /** Resolves to the exit code, or to null if it was stopped. All its processes have then ended. */
  execute(command: GuestCommand): Promise<number | null>;
  /** Yields each part in turn. One is short where its file has ended. */
  read(parts: Iterable<GuestRead>): AsyncIterable<Buffer>;
  write(writes: Iterable<GuestWrite>): Promise<void>;
  /** All that is under a folder. A folder comes before what is in it. */
  list(folder: string): Promise<GuestEntry[]>;
}

export interface Vm extends Guest {
  /** Resolves to the cause, once it is gone for any reason. */
  readonly ended: Promise<VmLost>;
  /** Drops the workspaces, and hands over its memory. Until `keep` resolves, its disk is at rest. */
  snapshot(keep: (memory: AsyncIterable<Buffer>) => Promise<void>): Promise<void>;
  /** Resolves once its processes are dead. */
  destroy(): Promise<void>;
}

export interface Blueprint extends Pick<VmSettings, 'memory_mb' | 'cores' | 'accelerator'> {
  /** The folder of the image. */
  image: string;
  /** A private folder for this run. */
  folder: string;
  /** The user's disk, in `folder`. Without one, the guest writes to the image, to finish it. */
  disk: string | null;
  network: boolean;
}

/** Runs VMs from a kernel and raw disks, and talks to them over one stream. */
export interface VmProvider {
  /** Says how they would run. A snapshot is good only while this stays the same. */
  describe(blueprint: Pick<Blueprint, 'image' | 'accelerator'>): Promise<string>;
  create(blueprint: Blueprint, signal: AbortSignal): Promise<Vm>;
  /** A part of `memory` lasts until the next is taken. If it throws, even at its end, the guest never runs. */
  restore(blueprint: Blueprint, memory: AsyncIterable<Buffer>, signal: AbortSignal): Promise<Vm>;
}
