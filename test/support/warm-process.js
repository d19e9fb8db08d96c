import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';

import { onTestFinished } from 'vitest';

const LOOP = new URL('command-loop.js', import.meta.url);
const FOLDERS = ['HOME', 'SCRATCH', 'CLEVERAGENTS_HOME'];
const marker = randomUUID();
const ENDING = new RegExp(`${marker}(\\d+)\\n$`);
const idle = new Set();

/** Node and /proc keep what a process started with, so only a project's own folders may differ. */
const kindOf = (env) =>
  JSON.stringify(env, (name, value) => (FOLDERS.includes(name) ? Boolean(value) : value));

function startLoop(env) {
  const child = fork(LOOP, { env, execArgv: [], silent: true });
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8');
  child.kind = kindOf(env);
  child.closed = once(child, 'close').finally(() => idle.delete(child));
  return child;
}

/** What one command writes, and its exit code. There is none if the process itself has ended. */
async function readCommand(stream) {
  let text = '';
  for await (const part of stream.iterator({ destroyOnReturn: false })) {
    text += part;
    const [ending, code] = ENDING.exec(text.slice(-2 * marker.length)) ?? [];
    if (ending) return [text.slice(0, -ending.length), Number(code)];
  }
  return [text];
}

/**
 * Runs a command in a process that earlier ones have left idle, since starting Node costs more
 * than most commands do. Commands that overlap get a process each.
 */
export async function runWarm(main, args, { cwd, env }) {
  if ([...idle].some(({ kind }) => kind !== kindOf(env))) await endWarmProcesses();
  const child = [...idle].find(({ kind }) => kind === kindOf(env)) ?? startLoop(env);
  idle.delete(child);
  let isRunning = true;
  onTestFinished(() => isRunning && child.kill('SIGKILL'));
  child.send({ main, args: args.map(String), cwd, env, marker });
  const [[stdout, code], [stderr]] = await Promise.all(
    [child.stdout, child.stderr].map(readCommand),
  );
  isRunning = false;
  if (code === undefined) return { stdout, stderr, code: (await child.closed)[0] };
  idle.add(child);
  return { stdout, stderr, code };
}

/** They write their coverage as they exit. */
export async function endWarmProcesses() {
  const exits = [...idle].map((child) => once(child, 'exit'));
  for (const child of idle) child.disconnect();
  idle.clear();
  await Promise.all(exits);
}
