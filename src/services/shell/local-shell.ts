import { createReadStream } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { Problem } from '../../domain/problem.js';
import type { Paths } from '../../domain/work.js';
import { runProgram } from '../machine/program.js';
import { bindPaths, type Invocation } from './binding.js';
import { BoundedOutput } from './bounded-output.js';
import { runInGroup } from './process-group.js';
import type { CommandJob, CommandRun, Shell } from './shell.js';
import { firstProgram } from './syntax.js';

const MAX_ANSWER_MIB = 64;

const ANY_PATHS: Paths = {
  subjects: [{ original: 'path', file: 'path', output: 'path' }],
  outputs: ['path'],
};

/** `/bin/sh` on this machine, with the user's own rights. */
export const localShell: Shell = {
  async run(command, job) {
    const output = new BoundedOutput();
    const run = await runAll(bindPaths(command, job.paths), job, (data) => output.add(data));
    return { ...run, output: output.toString() };
  },

  async ask(command, job) {
    const folder = await mkdtemp(join(tmpdir(), 'agents-'));
    const variables = { CLEVERAGENTS_ERRORS: join(folder, 'errors') };
    const script = `exec 2>"$CLEVERAGENTS_ERRORS"; ${command}`;
    const [answer, errors, overflow] = [[] as Buffer[], new BoundedOutput(), new AbortController()];
    const signal = AbortSignal.any([job.signal, overflow.signal]);
    let bytes = 0;
    try {
      await writeFile(variables.CLEVERAGENTS_ERRORS, '');
      const run = await runAll([{ script, variables }], { ...job, signal }, (data) => {
        if ((bytes += data.length) > MAX_ANSWER_MIB * 2 ** 20) overflow.abort();
        else answer.push(data);
      });
      if (overflow.signal.aborted) {
        const message = `\`${command}\` printed more than the limit of ${MAX_ANSWER_MIB} MiB.`;
        throw new Problem('bad_input', message, 'Make it print paths alone.');
      }
      for await (const data of createReadStream(variables.CLEVERAGENTS_ERRORS))
        errors.add(data as Buffer);
      return { ...run, output: errors.toString(), answer: Buffer.concat(answer).toString() };
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  },

  async check(command, { path, env, launcher }, mayBeMade = false) {
    const ask = async (question: string, subject: string): Promise<string> => {
      const words = [...launcher, 'sh', '-c', `${question} || :`, 'sh', subject];
      return (await runProgram('env', words, { cwd: path, env })).text;
    };
    const [{ script } = { script: command }] = bindPaths(command, ANY_PATHS);
    const syntaxError = await ask('sh -n -c "$1" 2>&1', script);
    if (syntaxError) {
      const message = `The shell cannot read the command \`${command}\`: ${syntaxError}`;
      throw new Problem('bad_input', message, 'Commands run in /bin/sh. For bash, use bash -c.');
    }
    const program = firstProgram(command);
    if (program === undefined || (mayBeMade && program.includes('/'))) return;
    if (await ask('command -v -- "$1"', program)) return;
    throw new Problem(
      'bad_input',
      `Command not found: ${program}`,
      'Check its spelling, and that it is installed. Commands start at the top of a workspace, ' +
        'which holds the last commit and your dependency folders, so a new script has to be committed.',
    );
  },
};

/** Runs one after another, until one fails. */
async function runAll(
  invocations: readonly Invocation[],
  { place, signal: stop, timeoutSeconds, yields }: Omit<CommandJob, 'paths'>,
  onOutput: (data: Buffer) => void,
): Promise<Omit<CommandRun, 'output'>> {
  const timeout = new AbortController();
  const timer = timeoutSeconds && setTimeout(() => timeout.abort(), timeoutSeconds * 1000).unref();
  const signal = AbortSignal.any([stop, timeout.signal]);
  const { path, launcher } = place;
  const startMs = performance.now();
  let exitCode: number | null = 0;
  for (const { script, variables } of invocations) {
    const env = { ...place.env, ...variables };
    exitCode = await runInGroup(
      script,
      { place: { path, launcher, env }, signal, yields },
      onOutput,
    );
    if (exitCode !== 0) break;
  }
  clearTimeout(timer);
  return { exitCode, durationMs: Math.round(performance.now() - startMs) };
}
