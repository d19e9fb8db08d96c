import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';

import { withFullDisk } from '../../machine/disk.js';
import type { Git } from '../git.js';

/** Git keeps hold of every pack that it has seen, deleted ones too, and searches them all. */
const REQUESTS_PER_PROCESS = 500;
const IDLE_MS = 1000;
const MAX_ERROR_CHARS = 4096;

/** The length of the answer that `start` begins with, as soon as that can be told. */
export type Measure = (start: Buffer) => number | undefined;

interface Request {
  text: string;
  measure: Measure;
  resolve: (answer: Buffer) => void;
  reject: (error: Error) => void;
}

/**
 * A git command that stays, and answers requests in their order. It is started on demand. It ends
 * when its input does, which that also does when it is idle or the host is killed.
 */
export class ResidentGit {
  readonly #requests: Request[] = [];
  #child: ChildProcessWithoutNullStreams | undefined;
  #parts: Buffer[] = [];
  #missingBytes = 0;
  #sent = 0;
  #idle: NodeJS.Timeout | undefined;

  constructor(
    private readonly git: Git,
    private readonly args: readonly string[],
  ) {}

  ask(text: string, measure: Measure): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      this.#requests.push({ text, measure, resolve, reject });
      this.#send(text);
    });
  }

  /** It answers what it was asked first. A later request starts it again. */
  async close(): Promise<void> {
    const child = this.#child;
    if (!child) return;
    this.#keepHost(child, true);
    child.stdin.end();
    await once(child, 'close');
  }

  #send(text: string): void {
    try {
      this.#child ??= this.#start();
    } catch (error) {
      // A request that stayed, unsent, would be given the answer to the next one.
      for (const { reject } of this.#requests.splice(0)) reject(error as Error);
      return;
    }
    const child = this.#child;
    this.#keepHost(child, true);
    this.#sent++;
    // What comes while it ends is sent to the next one.
    if (child.stdin.writable) child.stdin.write(text, 'latin1');
  }

  #start(): ChildProcessWithoutNullStreams {
    const child = this.git.start(this.args);
    let errors = '';
    const note = (text: string): void => void (errors = (errors + text).slice(-MAX_ERROR_CHARS));
    [this.#parts, this.#missingBytes, this.#sent] = [[], 0, 0];
    child.on('error', ({ message }) => note(message));
    // Node gives it no streams then, whatever its types say.
    if (!child.stdin) throw new Error('git failed: too many files are open to start it');
    this.#idle = setTimeout(
      () => this.#requests.length === 0 && child.stdin.end(),
      IDLE_MS,
    ).unref();
    // A git that stops reading says why as it ends.
    child.stdin.on('error', () => undefined);
    child.stderr.setEncoding('utf8').on('data', note);
    child.stdout.on('data', (data: Buffer) => this.#receive(child, data));
    return child.on('close', (code, signal) => {
      clearTimeout(this.#idle);
      this.#child = undefined;
      // The first request is the one that it could not answer. The others are not to blame.
      if (code !== 0 || !child.stdin.writableFinished) {
        const cause = errors.trim() || `it ended with ${code ?? signal}`;
        const message = withFullDisk(`git failed: ${cause}`, [this.git.cwd]);
        this.#requests.shift()?.reject(new Error(message));
      }
      for (const { text } of this.#requests) this.#send(text);
    });
  }

  #receive(child: ChildProcessWithoutNullStreams, data: Buffer): void {
    this.#parts.push(data);
    if ((this.#missingBytes -= data.length) > 0) return;
    let rest = this.#parts.length === 1 ? data : Buffer.concat(this.#parts);
    for (let request; (request = this.#requests[0]); this.#requests.shift()) {
      const length = request.measure(rest) ?? rest.length + 1;
      if ((this.#missingBytes = length - rest.length) > 0) break;
      request.resolve(rest.subarray(0, length));
      rest = rest.subarray(length);
    }
    this.#parts = rest.length > 0 ? [rest] : [];
    if (this.#requests.length > 0 || !child.stdin.writable) return;
    if (this.#sent >= REQUESTS_PER_PROCESS) child.stdin.end();
    this.#keepHost(child, false);
    this.#idle?.refresh();
  }

  /** Only a git that somebody waits for keeps this process from ending. */
  #keepHost(child: ChildProcessWithoutNullStreams, keeps: boolean): void {
    const outputs = [child.stdout, child.stderr].filter(({ destroyed }) => !destroyed) as Socket[];
    for (const handle of [child, ...outputs]) handle[keeps ? 'ref' : 'unref']();
  }
}
