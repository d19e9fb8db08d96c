import { lstatSync, realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import { setImmediate } from 'node:timers/promises';

import { must } from '../../domain/collections.js';
import type { SourceFile } from '../../domain/strategy/leaves.js';
import { readIfBlob, readText } from './text.js';

/** The host renews its lease and hears commands on the thread that scans. */
const MAX_BUSY_MS = 20;

export interface Origin {
  /** A private copy of the commit, which may still be in the making. */
  root: string | Promise<string>;
  /** The user's own checkout, which also has what is not committed. It is only read. */
  checkout: string;
  /** Every path of the commit, in scope or not. */
  tracked: readonly string[];
  /** How many the scan may keep busy. Default: one. */
  cores?: number;
}

export interface ScannedFile extends SourceFile {
  /** The id of its blob. */
  oid?: string;
}

/** A repository's files, as the scanners see them. */
export class Sources {
  readonly checkout: string;
  readonly cores: number;
  readonly #paths: readonly string[];
  readonly #scope: ReadonlyMap<string, ScannedFile>;
  readonly #copy: Promise<string>;
  readonly #realPaths = new Map<string, string>();
  #root: string | undefined;
  #tracked: ReadonlySet<string> | undefined;
  #isCopying = true;
  #pausedAtMs = performance.now();

  constructor(
    { root, checkout, tracked, cores = 1 }: Origin,
    scope: readonly ScannedFile[],
    readonly signal: AbortSignal,
  ) {
    this.checkout = checkout;
    this.cores = cores;
    this.#paths = tracked;
    this.#scope = new Map(scope.map((file) => [file.path, file]));
    this.#copy = Promise.resolve(root);
    void Promise.allSettled([this.#copy]).then(() => (this.#isCopying = false));
  }

  get root(): string {
    return must(this.#root, 'private copy');
  }

  get tracked(): ReadonlySet<string> {
    return (this.#tracked ??= new Set(this.#paths));
  }

  /** `root`, `read` and `behindLinks` serve only after this. */
  async copied(): Promise<void> {
    this.#root ??= realpathSync(await this.#copy);
  }

  /**
   * Waits for the private copy, and meanwhile hands `use` the texts of as many of `paths` as there
   * is time for. They come from the user's checkout, where a file's hash proves it to be the commit's.
   */
  async readAhead(
    paths: readonly string[],
    use: (path: string, text: string) => void,
  ): Promise<void> {
    for (const path of paths) {
      if (!this.#isCopying) break;
      const oid = this.#scope.get(path)?.oid;
      const text = oid === undefined ? null : readIfBlob(`${this.checkout}/${path}`, oid);
      if (text !== null) use(path, text);
      await this.pause();
    }
    await this.copied();
  }

  /** The scope's own string for the path, so that a graph holds each path once. */
  inScope(path: string): string | undefined {
    return this.#scope.get(path)?.path;
  }

  matching(pattern: RegExp): string[] {
    return this.#paths.filter((path) => pattern.test(path));
  }

  /** A file's text, with `\n` for every line end. A symlink has none: it may lead anywhere. */
  read(path: string): string {
    return readText(`${this.root}/${path}`);
  }

  /** Lets the rest of the process have its turn, and stops a scan that was cancelled. */
  async pause(): Promise<void> {
    if (performance.now() - this.#pausedAtMs > MAX_BUSY_MS) {
      await setImmediate();
      this.#pausedAtMs = performance.now();
    }
    this.signal.throwIfAborted();
  }

  /** The file that a symlink stands for, or else `path` itself. */
  behindLinks(path: string): string {
    let real = this.#realPaths.get(path);
    if (real !== undefined) return real;
    try {
      const file = join(this.root, path);
      real = lstatSync(file).isSymbolicLink() ? relative(this.root, realpathSync(file)) : path;
    } catch {
      real = path;
    }
    this.#realPaths.set(path, real);
    return real;
  }
}
