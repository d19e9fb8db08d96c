import { Problem } from '../../domain/problem.js';
import { runProgram } from '../machine/program.js';
import { bindPaths } from './binding.js';
import { BoundedOutput } from './bounded-output.js';
import { runInGroup } from './process-group.js';
import type { Shell } from './shell.js';
import { firstProgram } from './syntax.js';

/** `/bin/sh` on this machine, with the user's own rights. */
export const localShell: Shell = {
  async run(command, { place, files, signal: stop, timeoutSeconds, yields }) {
    const timeout = new AbortController();
    const timer =
      timeoutSeconds && setTimeout(() => timeout.abort(), timeoutSeconds * 1000).unref();
    const signal = AbortSignal.any([stop, timeout.signal]);
    const { path, launcher } = place;
    const startMs = performance.now();
    const output = new BoundedOutput();
    let exitCode: number | null = 0;
    for (const { script, variables } of bindPaths(command, files)) {
      const env = { ...place.env, ...variables };
      exitCode = await runInGroup(
        script,
        { place: { path, launcher, env }, signal, yields },
        (data) => output.add(data),
      );
      if (exitCode !== 0) break;
    }
    clearTimeout(timer);
    const durationMs = Math.round(performance.now() - startMs);
    return { exitCode, output: output.toString(), durationMs };
  },

  async check(command, { path, env, launcher }) {
    const ask = async (question: string, subject: string): Promise<string> => {
      const words = [...launcher, 'sh', '-c', `${question} || :`, 'sh', subject];
      return (await runProgram('env', words, { cwd: path, env })).text;
    };
    const [{ script } = { script: command }] = bindPaths(command, ['file']);
    const syntaxError = await ask('sh -n -c "$1" 2>&1', script);
    if (syntaxError) {
      const message = `The shell cannot read the command \`${command}\`: ${syntaxError}`;
      throw new Problem('bad_input', message, 'Commands run in /bin/sh. For bash, use bash -c.');
    }
    const program = firstProgram(command);
    if (program === undefined || (await ask('command -v -- "$1"', program))) return;
    throw new Problem(
      'bad_input',
      `Command not found: ${program}`,
      'Check its spelling, and that it is installed. Commands start at the top of a workspace, ' +
        'which holds the last commit and your dependency folders, so a new script has to be committed.',
    );
  },
};
