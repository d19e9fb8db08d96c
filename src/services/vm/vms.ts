import type { VmSettings } from '../../domain/settings/vm.js';
import type { VmLost } from '../../domain/vm.js';
import type { Visit } from '../shell/shell.js';
import type { Credentials } from './credentials.js';
import type { BuildOrder } from './image/building.js';
import type { Image, ImageManifest } from './image/image.js';
import type { GuestCommand } from './provider.js';

/** What a plan asks for. */
export interface VmOrder {
  user: string;
  settings: VmSettings;
  network: boolean;
}

/** An order, with all that it comes to on this machine. */
export interface VmSpec extends VmOrder {
  image: Image;
  credentials: Credentials;
  /** A snapshot's memory serves only a spec with the same. */
  fingerprint: string;
}

/** A workspace, as the host has it. */
export interface Original {
  /** Where commands see it, in the guest too. */
  path: string;
  /** Where this process sees it. */
  view: string;
}

export type WorkspaceCommand = Pick<GuestCommand, 'script' | 'variables' | 'signal' | 'onOutput'> &
  Pick<Visit, 'readable' | 'writable'>;

/** A workspace in a running VM, which is kept in step with the host's. */
export interface GuestWorkspace {
  /** Gives the guest what has changed on the host. */
  send(signal?: AbortSignal): Promise<void>;
  /** Nothing reaches the host before `fetch`. */
  execute(command: WorkspaceCommand): Promise<number | null>;
  /** Gives the host what has changed in the guest. */
  fetch(writable: readonly string[], signal?: AbortSignal): Promise<void>;
}

/** A user's space while this process holds it, and the VM that runs there. */
export interface Berth {
  readonly canRestore: boolean;
  readonly snapshotId: string | null;
  /** Those of its image, besides the base. */
  readonly packages: readonly string[];
  /** What plans have run to prepare its disk. A snapshot keeps them, and so they are lost with their work. */
  readonly preparations: Set<string>;
  /** Another process waits for the space. */
  readonly isWanted: boolean;
  /** It resolves once the VM that was started last is gone. */
  readonly ended: Promise<VmLost>;
  restore(signal: AbortSignal): Promise<void>;
  boot(signal: AbortSignal): Promise<void>;
  inject(): Promise<void>;
  snapshot(): Promise<void>;
  workspace(original: Original): GuestWorkspace;
  /** Deletes the guest's copies of these workspaces. */
  forget(paths: Iterable<string>): Promise<void>;
  /** Ends the VM, and lets go of the space. */
  leave(): Promise<void>;
}

export interface VmSummary {
  user: string;
  state: 'running' | 'stopped';
  /** The process that runs it. */
  pid: number | null;
  snapshot: { id: string; taken_at: string; bytes: number } | null;
}

export interface VacateOptions {
  erase: boolean;
  /** Hears that it has to wait. */
  onProgress?: (step: string) => void;
}

/** The image and the users' spaces on this machine. */
export interface Vms {
  build(order: BuildOrder): Promise<ImageManifest>;
  /** What VMs would run on and from. It rejects with what is missing. */
  describe(settings: VmSettings): Promise<string>;
  /** The settings, under this process's variables and within this machine's cores. Throws for more memory than it has. */
  effective(settings: VmSettings): VmSettings;
  warmPoolSize(settings: VmSettings): number;
  specOf(order: VmOrder): Promise<VmSpec>;
  credentialsOf(user: string): Promise<Credentials>;
  /** Waits until no other process has the space. */
  occupy(spec: VmSpec, signal: AbortSignal, notice: (message: string) => void): Promise<Berth>;
  list(): VmSummary[];
  /** Resolves once no process runs the user's VM. With `erase`, its snapshot goes too. */
  vacate(user: string, options: VacateOptions): Promise<void>;
}
