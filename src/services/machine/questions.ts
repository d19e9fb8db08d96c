import { spawn, type ChildProcessByStdio } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import type { Socket } from 'node:net';
import { resolve } from 'node:path';
import type { Readable, Writable } from 'node:stream';

import { singleQuote } from '../../domain/wording.js';
import { programResult, runProgram, type ProgramOptions, type ProgramResult } from './program.js';

const IDLE_MS = 1000;
/** No program's answer: the shell could not give it its folder or its variables. */
const NOT_STARTED = 125;
const MARKER = randomUUID();
const ENDING = new RegExp(`${MARKER}(\\d+)\\n$`);

let resident: Asker | undefined;

/**
 * As `runProgram`, for a program that changes nothing. Node copies its page tables for each
 * process, which costs more than most of git's answers do, so a shell that stays starts these.
 * A question that fails there, or finds the shell busy, is put in the plain way.
 */
export async function askProgram(
  program: string,
  args: readonly string[],
  options: ProgramOptions,
): Promise<ProgramResult> {
  const { env, input, output, okCodes = [0] } = options;
  if (input === undefined && output === undefined) {
    const answer = await residentFor(env)?.ask([program, ...args], options);
    if (answer && okCodes.includes(answer.code)) return answer;
  }
  return runProgram(program, args, options);
}

function residentFor(env: NodeJS.ProcessEnv): Asker | undefined {
  try {
    return resident?.isOpen ? resident : (resident = new Asker({ ...env }));
  } catch {
    // The plain way will say why no process can start.
    return undefined;
  }
}

/** It ends when its input does, which that also does when it is idle or the host is killed. */
class Asker {
  readonly #shell: ChildProcessByStdio<Writable, Readable, null>;
  readonly #idle: NodeJS.Timeout;
  #settle: ((answer: ProgramResult | null) => void) | undefined;
  #parts: Buffer[] = [];
  #tail = '';

  constructor(private readonly env: NodeJS.ProcessEnv) {
    const place = { cwd: '/', env, detached: true };
    this.#shell = spawn('/bin/sh', [], { ...place, stdio: ['pipe', 'pipe', 'ignore'] });
    this.#shell.on('error', () => undefined).unref();
    const { stdin, stdout } = this.#shell;
    (stdin as Socket).on('error', () => undefined).unref();
    stdout.on('data', (data: Buffer) => this.#receive(data));
    stdout.on('close', () => {
      stdin.destroy();
      this.#finish(null);
    });
    this.#idle = setTimeout(() => this.#settle ?? stdin.end(), IDLE_MS).unref();
  }

  get isOpen(): boolean {
    return this.#shell.stdin.writable;
  }

  /** Null if it has no answer. */
  ask(words: readonly string[], { cwd, env }: ProgramOptions): Promise<ProgramResult | null> {
    const steps = [`cd -P ${singleQuote(resolve(cwd))}`, ...this.#stepsTo(env)].join(' && ');
    const script = `(${steps} || exit ${NOT_STARTED}; exec ${words.map(singleQuote).join(' ')})`;
    // A shell would drop a zero byte, and so ask another question.
    if (this.#settle || script.includes('\0')) return Promise.resolve(null);
    (this.#shell.stdout as Socket).ref();
    this.#shell.stdin.write(`${script} </dev/null; echo "${MARKER}$?"\n`);
    return new Promise((settle) => (this.#settle = settle));
  }

  /** Without `command`, a name that the shell refuses would end it with a code that is an answer. */
  #stepsTo(env: NodeJS.ProcessEnv): string[] {
    return Object.keys({ ...this.env, ...env })
      .filter((name) => env[name] !== this.env[name])
      .map((name) =>
        env[name] === undefined
          ? `command unset ${singleQuote(name)}`
          : `command export ${singleQuote(`${name}=${env[name]}`)}`,
      );
  }

  #receive(data: Buffer): void {
    const kept = 2 * MARKER.length;
    this.#parts.push(data);
    this.#tail = (this.#tail + data.subarray(-kept).toString('latin1')).slice(-kept);
    const [ending, code] = ENDING.exec(this.#tail) ?? [];
    if (!ending) return;
    const bytes = Buffer.concat(this.#parts).subarray(0, -ending.length);
    (this.#shell.stdout as Socket).unref();
    this.#idle.refresh();
    this.#finish(programResult(Number(code), bytes));
  }

  #finish(answer: ProgramResult | null): void {
    this.#settle?.(answer);
    [this.#settle, this.#parts, this.#tail] = [undefined, [], ''];
  }
}
