// Starting Node and loading the product cost more than most commands do, so commands run in
// processes that earlier ones have left idle. Commands that overlap get a process each.
import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';

import { onTestFinished } from 'vitest';

const LOOP = new URL('command-loop.js', import.meta.url);
const FOLDERS = ['HOME', 'SCRATCH', 'CLEVERAGENTS_HOME'];
const MAX_IDLE = 8;
const marker = randomUUID();
const ENDING = new RegExp(`${marker}(\\d+)\\n$`);
/** From the longest idle to the latest. */
const idle = new Set();

/** A server's address with no login in it is no secret that /proc could give away. */
const startingEnv = ({ NATS_URL, ...rest }) =>
  NATS_URL?.includes('@') ? { ...rest, NATS_URL } : rest;

/** Node and /proc keep what a process started with, so only a project's own folders may differ. */
const kindOf = (env) =>
  JSON.stringify(startingEnv(env), (name, value) =>
    FOLDERS.includes(name) ? Boolean(value) : value,
  );

class WarmProcess {
  /** Whether it has coverage that a kill would lose. */
  isUnsaved = false;

  constructor(env) {
    this.kind = kindOf(env);
    this.child = fork(LOOP, { env: startingEnv(env), execArgv: [], silent: true });
    for (const stream of [this.child.stdout, this.child.stderr]) stream.setEncoding('utf8');
    this.closed = once(this.child, 'close').finally(() => idle.delete(this));
  }

  /** `result` grows as the command writes. `hasEnded` is about the process itself. */
  async run(command, result) {
    this.isUnsaved = true;
    this.#send({ ...command, args: command.args.map(String), marker });
    const [code] = await Promise.all(['stdout', 'stderr'].map((name) => this.#read(name, result)));
    return { code: code ?? (await this.closed)[0], hasEnded: code === undefined };
  }

  /** Resolves to false if the process has ended. */
  async save() {
    this.isUnsaved = false;
    this.#send({});
    const saved = once(this.child, 'message').then(() => true);
    return Promise.race([saved, this.closed.then(() => false)]);
  }

  /** If the process has gone, `closed` says so. */
  #send(message) {
    this.child.send(message, () => undefined);
  }

  /** Resolves to the command's exit code. There is none if the process itself has ended. */
  async #read(name, result) {
    for await (const part of this.child[name].iterator({ destroyOnReturn: false })) {
      result[name] += part;
      const [ending, code] = ENDING.exec(result[name].slice(-2 * marker.length)) ?? [];
      if (!ending) continue;
      result[name] = result[name].slice(0, -ending.length);
      return Number(code);
    }
  }
}

function take(env, isPreferred) {
  const fitting = [...idle].filter(({ kind }) => kind === kindOf(env));
  const warm = fitting.findLast(isPreferred) ?? fitting.at(-1) ?? new WarmProcess(env);
  idle.delete(warm);
  return warm;
}

async function putBack(warm) {
  idle.add(warm);
  if (idle.size <= MAX_IDLE) return;
  const [oldest] = idle;
  idle.delete(oldest);
  if (!oldest.isUnsaved || (await oldest.save())) oldest.child.kill('SIGKILL');
}

/** Runs a command to its end. */
export async function runWarm(main, args, { cwd, env }) {
  const warm = take(env, ({ isUnsaved }) => isUnsaved);
  const result = { stdout: '', stderr: '' };
  let isRunning = true;
  onTestFinished(() => isRunning && warm.child.kill('SIGKILL'));
  const { code, hasEnded } = await warm.run({ main, args, cwd, env }, result);
  isRunning = false;
  if (!hasEnded) await putBack(warm);
  return { ...result, code };
}

/**
 * Starts a command that may be sent signals. Its process runs no other command in this test, so
 * that whatever takes its place has another id and none of its memory.
 */
export function startWarm(main, args, { cwd, env }) {
  const warm = take(env, ({ isUnsaved }) => !isUnsaved);
  const result = { stdout: '', stderr: '' };
  let isRunning = true;
  const child = {
    pid: warm.child.pid,
    exitCode: null,
    kill: (signal) => isRunning && warm.child.kill(signal),
  };
  const command = { main, args, cwd, env, savesFirst: warm.isUnsaved };
  const done = warm.run(command, result).then(({ code }) => {
    [isRunning, child.exitCode] = [false, code];
    return { ...result, code };
  });
  onTestFinished(async () => {
    if (isRunning) child.kill('SIGKILL');
    // A signal may have come just as the command ended, so the process has to answer once more.
    else if (await warm.save()) await putBack(warm);
  });
  return { child, result, done };
}

/** The idle processes stay for the next test file, and write nothing when they end. */
export async function saveWarmCoverage() {
  await Promise.all([...idle].filter(({ isUnsaved }) => isUnsaved).map((warm) => warm.save()));
}
