import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';

import { AGENTS } from '../../examples/case.js';

/** An expected end of the evaluation, which needs no stack. */
export class Refusal extends Error {}

/** The real command's JSON, with its `exitCode`. `signal` interrupts it, as Ctrl-C does. */
export async function agentsJson(args, { cwd, env, signal, progress = () => {} }) {
  const child = spawn(process.execPath, [AGENTS, '--format', 'json', ...args], {
    cwd,
    env,
    // Ctrl-C must reach it once, through `signal`, so that it still reports what it has spent.
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const interrupt = () => child.kill('SIGINT');
  signal?.addEventListener('abort', interrupt);
  child.stderr.setEncoding('utf8').on('data', progress);
  const [stdout, [exitCode]] = await Promise.all([text(child.stdout), once(child, 'close')]);
  signal?.removeEventListener('abort', interrupt);

  if (!stdout) throw new Refusal(`\`agents ${args[0]}\` ended with no result.`);
  const result = JSON.parse(stdout);
  if (result.error)
    throw new Refusal([result.error.message, result.error.hint].filter(Boolean).join('\n'));
  return Object.assign(result, { exitCode });
}
