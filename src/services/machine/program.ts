import { spawn } from 'node:child_process';

import { Problem } from '../../domain/problem.js';
import { foldersWritten, withFullDisk } from './disk.js';

export interface ProgramOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Its standard input: a text, or an open file. */
  input?: string | number;
  /** An open file for its standard output, which the result then lacks. */
  output?: number;
  /** The exit codes that are answers. Any other is an error. */
  okCodes?: readonly number[];
}

export interface ProgramResult {
  code: number;
  bytes: Buffer;
  /** Standard output, without its last newline. */
  text: string;
}

export function programResult(code: number, bytes: Buffer): ProgramResult {
  return {
    code,
    bytes,
    // Past 512 MiB there can be no text, which is no matter to one who wants the bytes.
    get text() {
      return bytes.toString().replace(/\n$/, '');
    },
  };
}

/**
 * Runs one of the product's own tools, such as git. It gets a process group of its own, so that
 * Ctrl-C or a kill of the host does not cut it short and leave a lock file behind.
 */
export function runProgram(
  program: string,
  args: readonly string[],
  { cwd, env, input, output: file, okCodes = [0] }: ProgramOptions,
): Promise<ProgramResult> {
  return new Promise((resolve, reject) => {
    const stdin = typeof input === 'string' ? 'pipe' : (input ?? 'ignore');
    const child = spawn(program, args, {
      cwd,
      env,
      detached: true,
      stdio: [stdin, file ?? 'pipe', 'pipe'],
    });
    const [output, errors]: [Buffer[], Buffer[]] = [[], []];
    child.stdout?.on('data', (data: Buffer) => output.push(data));
    child.stderr?.on('data', (data: Buffer) => errors.push(data));
    // A program that stops reading says why with its exit code.
    child.stdin?.on('error', () => undefined).end(input);
    child.on('error', ({ message }) => {
      const hint = `Check that ${program} is installed and on the PATH.`;
      reject(new Problem('system_failed', `Could not run ${program} in ${cwd}: ${message}.`, hint));
    });
    child.on('close', (code, signal) => {
      if (code !== null && okCodes.includes(code)) {
        resolve(programResult(code, Buffer.concat(output)));
        return;
      }
      const cause = Buffer.concat(errors).toString().trim() || `it ended with ${code ?? signal}`;
      reject(new Error(withFullDisk(`${program} failed: ${cause}`, foldersWritten(cwd, env))));
    });
  });
}

/** The items of a list that a program printed with `-z` or `-print0`. */
export function splitNul(text: string): string[] {
  return text.split('\0').slice(0, -1);
}

export function joinNul(items: readonly string[]): string {
  return items.map((item) => `${item}\0`).join('');
}
