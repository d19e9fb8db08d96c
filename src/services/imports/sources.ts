import { isUtf8 } from 'node:buffer';
import { lstatSync, readFileSync, realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import { setImmediate } from 'node:timers/promises';

/** A larger file is generated or data, and is taken to import nothing. */
export const MAX_SCANNED_BYTES = 2 * 2 ** 20;

/** The host renews its lease and hears commands on the thread that scans. */
const MAX_BUSY_MS = 20;

export interface Origin {
  /** A private copy of the commit. */
  root: string;
  /** The user's own checkout, which also has what is not committed. It is only read. */
  checkout: string;
  /** Every path of the commit, in scope or not. */
  tracked: readonly string[];
}

/** A repository's files, as the scanners see them. */
export class Sources {
  readonly root: string;
  readonly checkout: string;
  readonly tracked: ReadonlySet<string>;
  readonly #signal: AbortSignal;
  readonly #realPaths = new Map<string, string>();
  #pausedAtMs = performance.now();

  constructor({ root, checkout, tracked }: Origin, signal: AbortSignal) {
    this.root = realpathSync(root);
    this.checkout = checkout;
    this.tracked = new Set(tracked);
    this.#signal = signal;
  }

  matching(pattern: RegExp): string[] {
    return [...this.tracked].filter((path) => pattern.test(path));
  }

  /** A file's text, with `\n` for every line end. A symlink has none: it may lead anywhere. */
  read(path: string): string {
    const file = join(this.root, path);
    const stats = lstatSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size > MAX_SCANNED_BYTES) return '';
    return decode(readFileSync(file)).replace(/\r\n?/g, '\n');
  }

  /** Lets the rest of the process have its turn, and stops a scan that was cancelled. */
  async pause(): Promise<void> {
    if (performance.now() - this.#pausedAtMs > MAX_BUSY_MS) {
      await setImmediate();
      this.#pausedAtMs = performance.now();
    }
    this.#signal.throwIfAborted();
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

function decode(bytes: Buffer): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return new TextDecoder('utf-16le').decode(bytes);
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return new TextDecoder('utf-16be').decode(bytes);
  const text = new TextDecoder().decode(bytes);
  // In Shift JIS, GBK and Big5 a character can end in the byte of a backslash, which escapes nothing.
  return isUtf8(bytes) ? text : text.replaceAll('\uFFFD\\', '\uFFFD');
}
