import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';

import { singleQuote } from '../../domain/wording.js';
import { foldersWritten, withFullDisk } from './disk.js';
import { signalGroup } from './processes.js';

/** On SIGTERM git deletes its lock files, some of which are in the user's repository. */
const TIDY_UP_MS = 200;

/**
 * A shell that stays, and runs the product's own scripts one at a time. Node takes longer to start
 * a process than git takes for a small job, and a shell does not. It ends when its input does,
 * which that also does when the host is killed.
 */
export class ResidentShell {
  readonly #marker = randomUUID();
  #shell: ChildProcessWithoutNullStreams | undefined;
  #isKilled = false;

  constructor(
    private readonly cwd: string,
    private readonly env: NodeJS.ProcessEnv,
    /** Words that go before the shell. They have to run it in their own process. */
    private readonly launcher: readonly string[] = [],
  ) {}

  get pid(): number | undefined {
    return this.#shell?.pid;
  }

  /** Stops at the first command that fails. Resolves to the output, without its last newline. */
  async run(script: string, args: readonly string[]): Promise<string> {
    const [cwd, ...words] = [this.cwd, ...args].map(singleQuote);
    const command = `(set -e -- ${words.join(' ')}; cd ${cwd}; ${script}\n) </dev/null`;
    return (await this.#send(command)).toString().replace(/\n$/, '');
  }

  /** Sets the folder that the shell itself waits in. Scripts still start in `cwd`. */
  async waitIn(folder: string): Promise<void> {
    await this.#send(`cd ${singleQuote(folder)}`);
  }

  async close(): Promise<void> {
    if (this.#shell?.stdin.end()) await once(this.#shell, 'close');
  }

  /** Ends it in the middle of a script, with all that it has started. It runs nothing afterwards. */
  async kill(): Promise<void> {
    this.#isKilled = true;
    const shell = this.#shell;
    if (shell?.pid === undefined) return;
    signalGroup(shell.pid, 'SIGTERM');
    await sleep(TIDY_UP_MS);
    signalGroup(shell.pid, 'SIGKILL');
    // A process that has left the group may still hold these open.
    for (const stream of [shell.stdout, shell.stderr]) stream.destroy();
  }

  async #send(command: string): Promise<Buffer> {
    if (this.#isKilled) throw new Error(`the shell in ${this.cwd} was killed`);
    const { stdin, stdout, stderr } = (this.#shell ??= this.#start());
    stdin.write(`${command}
      echo "${this.#marker}$?"; echo ${this.#marker} >&2\n`);
    const [[output, code], [errors]] = await Promise.all([this.#read(stdout), this.#read(stderr)]);
    if (code === '0') return Buffer.from(output, 'latin1');
    const cause = Buffer.from(errors, 'latin1').toString().trim();
    if (!cause) throw new Error(`a script in ${this.cwd} was killed`);
    throw new Error(withFullDisk(cause, foldersWritten(this.cwd, this.env)));
  }

  #start(): ChildProcessWithoutNullStreams {
    const [program, ...args] = [...this.launcher, '/bin/sh'];
    const shell = spawn(program, args, { cwd: '/', env: this.env, detached: true });
    // Whatever goes wrong also ends the output, and `run` reports that.
    for (const emitter of [shell, shell.stdin]) emitter.on('error', () => undefined);
    for (const stream of [shell.stdout, shell.stderr]) stream.setEncoding('latin1');
    return shell.on('close', () => (this.#shell = undefined));
  }

  /** What comes before the marker, and the rest of the marker's line. */
  async #read(stream: Readable): Promise<[text: string, tail?: string]> {
    const end = new RegExp(`${this.#marker}(\\d*)\\n$`);
    const parts: string[] = [];
    let last = '';
    for await (const part of stream.iterator({ destroyOnReturn: false })) {
      parts.push(part as string);
      last = (last + (part as string)).slice(-2 * this.#marker.length);
      const [ending, tail] = end.exec(last) ?? [];
      if (ending) return [parts.join('').slice(0, -ending.length), tail];
    }
    return [parts.join('')];
  }
}
