import { spawn, type ChildProcess } from 'node:child_process';
import type { Duplex } from 'node:stream';

import { SpaceDamaged, VmLost } from '../../../domain/vm.js';
import { inheritedCovered } from '../../shell/descriptors.js';
import { quoted } from '../channel.js';
import { DESCRIPTORS } from './command-line.js';

const KEPT_OUTPUT_CHARS = 4000;

/** Descriptor 6 leads to the host. The watchdog reads it, and so ends the group when the host dies. */
const WATCHED = `(read _ <&6; kill -KILL 0) </dev/null >/dev/null 2>&1 3>&- 4>&- 5>&- &
exec "$@" 6>&-`;

/** One QEMU, in a process group that cannot outlive this process. */
export class QemuProcess {
  readonly #child: ChildProcess;
  #console = '';
  #errors = '';
  #cause: string | undefined;
  #hasExited = false;
  /** Resolves once nothing of it holds a descriptor, and so once all of it is dead. */
  readonly ended: Promise<VmLost>;

  constructor(words: readonly string[], cwd: string) {
    const child = spawn('/bin/sh', ['-c', WATCHED, 'sh', ...words], {
      cwd,
      env: {},
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe', 'pipe', 'pipe', 'pipe', 'pipe', ...inheritedCovered(7)],
    });
    this.#child = child;
    // A stream that breaks says less than the end of the process does.
    for (const stream of child.stdio)
      (stream as Duplex | null)?.on('error', () => undefined).resume();
    const tail = (text: string, data: Buffer): string =>
      (text + data.toString()).slice(-KEPT_OUTPUT_CHARS);
    child.stdout?.on('data', (data: Buffer) => (this.#console = tail(this.#console, data)));
    child.stderr?.on('data', (data: Buffer) => (this.#errors = tail(this.#errors, data)));
    child.on('error', ({ message }) => (this.#cause ??= message));
    child.on('exit', () => {
      this.#killGroup();
      this.#hasExited = true;
    });
    this.ended = new Promise((resolve) => child.on('close', (code) => resolve(this.#lossBy(code))));
  }

  /** The end of what the guest has written to its console. */
  get console(): string {
    return this.#console;
  }

  stream(name: keyof typeof DESCRIPTORS): Duplex {
    return (this.#child.stdio as unknown[])[DESCRIPTORS[name]] as Duplex;
  }

  kill(cause: string): void {
    if (this.#hasExited) return;
    this.#cause ??= cause;
    this.#killGroup();
  }

  /** Settles as `work` does, unless QEMU ends first. It is killed at the time-out or the signal. */
  async during<T>(
    what: string,
    timeoutMs: number,
    work: Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const timer = setTimeout(() => this.kill(`${what} took over ${timeoutMs / 1000} s`), timeoutMs);
    const stop = (): void => this.kill(`${what} was stopped`);
    if (signal?.aborted) stop();
    signal?.addEventListener('abort', stop);
    try {
      return await Promise.race([work, this.ended.then((loss) => Promise.reject(loss))]);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', stop);
    }
  }

  #killGroup(): void {
    try {
      process.kill(-Number(this.#child.pid), 'SIGKILL');
    } catch {
      // The group has already ended, or never began.
    }
  }

  #lossBy(code: number | null): VmLost {
    if (this.#cause !== undefined) return new VmLost(this.#cause);
    if (code === null || code > 128) return new VmLost('QEMU was killed');
    if (this.#errors.includes('cannot set up guest memory'))
      return new VmLost('this machine could not give it its memory', 'Lower vm.memory_mb.');
    if (code !== 0) return new VmLost(`QEMU failed (${quoted(this.#errors)})`);
    if (this.#console.includes('guest: the space is damaged'))
      return new SpaceDamaged('its disk is damaged');
    const [panic] = /Kernel panic.*/.exec(this.#console) ?? [];
    return new VmLost(panic ? `its kernel stopped (${quoted(panic)})` : 'the guest shut down');
  }
}
