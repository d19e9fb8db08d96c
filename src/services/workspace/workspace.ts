import { excerptOf } from '../../domain/output.js';
import type { Footprint } from '../../domain/paths.js';
import type { Settings } from '../../domain/settings/schema.js';
import type { Repository } from '../git/repository.js';
import type { CommandRun, Enclosure, Place } from '../shell/shell.js';
import type { Dependency } from './dependencies.js';

export interface Capture extends Footprint {
  /** One commit on the commit that the workspace was at, or on `onto`. */
  commit: string;
  /** The target of each symlink that it writes. */
  links: ReadonlyMap<string, string>;
}

/**
 * A private copy of one commit, with the dependencies that its commands need. Unless it was taken
 * `forReading`, only a command that starts with `launcher` is sure to find them at `path`.
 * A step that goes on for long after its signal fails, and leaves the workspace fit only for release.
 * @experimental
 */
export interface Workspace extends Place {
  /** Where this process sees what commands see. It may lead through /proc. */
  readonly view: string;
  /**
   * Commits what has changed, and keeps that alive under `ref`, or under one that the refs of a
   * plan's changes share. Writes to ignored paths and to dependencies are dropped.
   * With `onto`, that is all that differs from `onto`. The work may go on, and be captured again.
   */
  capture(ref: string, signal: AbortSignal, onto?: string): Promise<Capture | null>;
  /** Writes files of another commit into a folder beside it, and resolves to that folder. */
  lendFiles(commit: string, paths: readonly string[]): Promise<string>;
  /** Makes it hold exactly `commit`. */
  reset(commit: string, signal: AbortSignal): Promise<void>;
  /**
   * Takes the output of a failed command. If that names a limit of this workspace, it undoes what
   * was written, lifts the limit until the next reset, and resolves to true: try again.
   */
  liftLimit(output: string, signal: AbortSignal): Promise<boolean>;
  /**
   * Hands it to the next user. Its processes must be dead. `isAsCaptured` vouches that nothing has
   * run in it or written to it since its last capture, which spares the next take a search.
   */
  release(options?: { isAsCaptured: boolean }): void;
}

export interface TakeOptions {
  signal: AbortSignal;
  emptyCaches?: boolean;
  /** The commit whose dependencies it gets, where its own lock files may be out of date. */
  suppliedAs?: string;
  /**
   * This process will read it, and no command will run in it. It gets the user's dependencies, so
   * that `workspace.setup` need not run, or with `suppliedAs` those that need no mount.
   */
  forReading?: boolean;
}

export interface WorkspacePool {
  take(commit: string, options: TakeOptions): Promise<Workspace>;
  /** The workspaces that exist, and those that the disk still has room for. */
  room(): Promise<number>;
  /** Ends the pool's own processes. Its files are left to `Workspaces.sweep`. */
  close(): Promise<void>;
}

export interface PoolOptions {
  planId: string;
  /** The host's fence. A replaced host that is still dying cannot touch its successor's pool. */
  fence: number;
  settings: Settings['workspace'];
  /** The sandbox of `workspace.setup`. */
  setupEnclosure: Enclosure;
  /** On a node, what the host has sent in place of the user's own dependencies. */
  supplied?: readonly Dependency[];
}

/** @experimental */
export interface Workspaces {
  open(repository: Repository, options: PoolOptions): WorkspacePool;
  /** Deletes the plan's pools, up to and including that of `fence`. */
  sweep(planId: string, fence: number): Promise<void>;
}

/** `workspace.setup` failed, which may be the fault of the commit that it ran on. */
export class SetupFailed extends Error {
  constructor(readonly run: CommandRun) {
    super(`workspace.setup failed\n${excerptOf(run.output)}`);
  }
}
