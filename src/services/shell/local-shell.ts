import { createReadStream } from 'node:fs';
import { mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { withNotes } from '../../domain/output.js';
import { Problem } from '../../domain/problem.js';
import { singleQuote } from '../../domain/wording.js';
import type { Paths } from '../../domain/work.js';
import { isFull, noSpaceIn } from '../machine/disk.js';
import { runProgram } from '../machine/program.js';
import { bindPaths, type Invocation } from './binding.js';
import { BoundedOutput } from './bounded-output.js';
import { runInGroup, type GroupJob } from './process-group.js';
import type { CommandJob, CommandRun, Entry, Shell, StagedJob, TalkJob } from './shell.js';
import { firstProgram } from './syntax.js';

const MAX_ANSWER_MIB = 64;
const NOT_FOUND = 127;

const ANY_PATHS: Paths = {
  subjects: [{ original: 'path', file: 'path', output: 'path' }],
  outputs: ['path'],
};

/** `/bin/sh` on this machine, in the sandbox of the command's place. */
export const localShell: Shell = {
  async run(command, job) {
    const readable = job.paths.lent ? [job.paths.lent] : [];
    return collect(command, bindPaths(command, job.paths), { ...job, readable });
  },

  runLine,
  converse: runLine,

  async ask(command, job) {
    const folder = await mkdtemp(join(await realpath(tmpdir()), 'agents-'));
    const variables = { CLEVERAGENTS_ERRORS: join(folder, 'errors') };
    const script = `exec 2>"$CLEVERAGENTS_ERRORS"; ${command}`;
    const [answer, errors, overflow] = [[] as Buffer[], new BoundedOutput(), new AbortController()];
    const signal = AbortSignal.any([job.signal, overflow.signal]);
    let bytes = 0;
    try {
      await writeFile(variables.CLEVERAGENTS_ERRORS, '');
      // Given the folder, a command could swap the file for a link, which we would then follow.
      const writable = [variables.CLEVERAGENTS_ERRORS];
      const run = await runAll([{ script, variables }], { ...job, signal, writable }, (data) => {
        if ((bytes += data.length) > MAX_ANSWER_MIB * 2 ** 20) overflow.abort();
        else answer.push(data);
      });
      if (overflow.signal.aborted) {
        const message = `\`${command}\` printed more than the limit of ${MAX_ANSWER_MIB} MiB.`;
        throw new Problem('bad_input', message, 'Make it print paths alone.');
      }
      for await (const data of createReadStream(variables.CLEVERAGENTS_ERRORS))
        errors.add(data as Buffer);
      const { exitCode, durationMs } = run;
      const output = errors.toString();
      // A search that finds nothing fails in silence, and that needs no note.
      const told = output ? runOf(command, run, output) : { exitCode, durationMs, output };
      return { ...told, answer: Buffer.concat(answer).toString() };
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  },

  async check(command, place, mayBeMade = false, signal = new AbortController().signal) {
    const [{ script } = { script: command }] = bindPaths(command, ANY_PATHS);
    const read = ['-c', '/bin/sh -n -c "$1" sh 2>&1 || :', 'sh', script];
    const { text: syntaxError } = await runProgram('/bin/sh', read, { cwd: '/', env: {} });
    if (syntaxError) {
      const message = `The shell cannot read the command \`${command}\`: ${syntaxError}`;
      throw new Problem('bad_input', message, 'Commands run in /bin/sh. For bash, use bash -c.');
    }
    const program = firstProgram(command);
    if (program === undefined || (mayBeMade && program.includes('/'))) return;
    await checkProgram(program, { place, signal });
  },
};

function runLine(line: string, job: Job): Promise<CommandRun> {
  return collect(line, [{ script: line, variables: {} }], job);
}

async function collect(
  command: string,
  invocations: readonly Invocation[],
  job: Job,
): Promise<CommandRun> {
  const output = new BoundedOutput();
  const run = await runAll(invocations, job, (data) => output.add(data));
  return runOf(command, run, output.toString());
}

/** Looks from inside the sandbox, where the command will. */
async function checkProgram(program: string, job: Pick<Job, 'place' | 'signal'>): Promise<void> {
  const script = `command -v -- ${singleQuote(program)} || exit ${NOT_FOUND}`;
  const output = new BoundedOutput();
  const { exitCode, explain } = await runAll([{ script, variables: {} }], job, (data) =>
    output.add(data),
  );
  if (exitCode === 0) return;
  job.signal.throwIfAborted();
  if (exitCode !== NOT_FOUND) {
    const message = `No command can start in the workspace: ${output.toString().trim()}`;
    const hint = explain('', output.toString())[0] ?? 'Run `agents doctor` to check this machine.';
    throw new Problem('system_failed', message, hint);
  }
  throw new Problem(
    'bad_input',
    `Command not found: ${program}`,
    explain('', `${program}: not found`)[0] ??
      'Check its spelling, and that it is installed. Commands start at the top of a workspace, ' +
        'which holds the last commit and your dependency folders, so a new script has to be committed.',
  );
}

type Job = Omit<CommandJob, 'paths'> & Partial<TalkJob>;
type Outcome = Omit<CommandRun, 'output'> & Pick<Entry, 'explain'>;

/** Runs one after another, until one fails. */
async function runAll(
  invocations: readonly Invocation[],
  { place, signal: stop, timeoutSeconds, yields, talk, ...needs }: Job,
  onOutput: (data: Buffer) => void,
): Promise<Outcome> {
  const { path, enclosure } = place;
  const { readable = [], writable = [], network = false } = needs;
  const entry = await enclosure({ path, env: place.env, readable, writable, network });
  const timeout = new AbortController();
  const timer = timeoutSeconds && setTimeout(() => timeout.abort(), timeoutSeconds * 1000).unref();
  const signal = AbortSignal.any([stop, timeout.signal]);
  const startMs = performance.now();
  let exitCode: number | null = 0;
  try {
    for (const { script, variables } of invocations) {
      const job = { place, signal, yields, talk, variables: { ...place.variables, ...variables } };
      // The wait for a VM is no part of a command's time.
      exitCode = await (entry.carry && !talk
        ? entry.carry(script, { variables: job.variables, signal: stop, timeoutSeconds }, onOutput)
        : runThrough(entry, `${entry.prelude} ${script}`, job, onOutput));
      if (exitCode !== 0) break;
    }
  } finally {
    clearTimeout(timer);
    await entry.leave?.();
  }
  // Its exit code then says nothing of the work, and its files may be cut short even if that is 0.
  if (exitCode !== null && isFull(path)) throw new Error(noSpaceIn(path));
  return { exitCode, durationMs: Math.round(performance.now() - startMs), explain: entry.explain };
}

/** Takes the way through a stage where there is one, and where it pays. */
async function runThrough(
  { words, env, stage }: Entry,
  script: string,
  { place, variables, ...job }: GroupJob & Pick<StagedJob, 'variables'>,
  onOutput: (data: Buffer) => void,
): Promise<number | null> {
  const { path, launcher, stages } = place;
  if (stage && stages && !job.talk) {
    const staged = { ...job, stage, variables, place: { path, launcher, env } };
    const exitCode = await stages.run(script, staged, onOutput);
    if (exitCode !== undefined) return exitCode;
  }
  const own = { path, launcher: [...launcher, ...words], env: { ...env, ...variables } };
  return runInGroup(script, { ...job, place: own }, onOutput);
}

function runOf(command: string, { explain, ...run }: Outcome, output: string): CommandRun {
  return { ...run, output: withNotes(output, run.exitCode === 0 ? [] : explain(command, output)) };
}
