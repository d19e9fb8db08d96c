import { spawnSync } from 'node:child_process';
import { isDeepStrictEqual } from 'node:util';

import { differences, git, loadCase, planArguments, prepare } from '../../examples/case.js';
import { timed } from '../support/measure.js';
import { rounded } from '../support/table.js';
import { besideXargs } from './commands.js';

const EXIT_PARTIAL = 3;

const filesOf = (spec) => [...spec.unchanged, ...spec.passing, ...spec.failing].sort();
const repositoryOf = (bench, name) =>
  bench.repository(name, (folder) => prepare(loadCase(name), folder));

export const codemod = {
  work: 'the codemod of the es5-ext case, without validation',
  beside: '`xargs -P2 -n1`',
  figures: [{ of: (s) => s.ours / s.bare, said: (x) => `${x} times the time`, atMost: 1.25 }],
  describe: ({ ours, bare }) => `${rounded(ours)} s and ${rounded(bare)} s`,
  round(bench) {
    const spec = loadCase('es5-ext');
    const scope = spec.include.flatMap((glob) => ['--files', glob]);
    return besideXargs(bench, () => repositoryOf(bench, 'es5-ext'), {
      // `xargs` puts the file last.
      words: [...spec.command.replace(' --replace {file}', '').split(' '), '--replace'],
      files: filesOf(spec),
      args: ['run', 'Modernize the syntax', ...scope, '--command', spec.command],
    });
  },
};

/** A case with its tests, beside the loop that a user would write. Both have to give its known answer. */
export function besideLoop(name, atLeast) {
  return {
    work: `the ${name} case with its tests`,
    beside: 'a loop that changes a file, tests, and keeps or reverts',
    figures: [{ of: (s) => s.loop / s.ours, said: (x) => `${x} times as fast`, atLeast }],
    describe: ({ ours, loop }) => `${rounded(ours)} s and ${rounded(loop)} s`,
    round(bench) {
      const spec = loadCase(name);
      const loop = timeLoop(spec, repositoryOf(bench, name));
      const folder = repositoryOf(bench, name);
      const { seconds, place } = bench.agents(folder, planArguments(spec), EXIT_PARTIAL);
      const wrong = differences(spec, place, EXIT_PARTIAL);
      if (wrong.length > 0) throw new Error(`The plan is wrong: ${wrong.join('; ')}`);
      return { ours: seconds, loop };
    },
  };
}

function timeLoop(spec, folder) {
  const script = `for file; do
    ${spec.command.replace('{file}', '"$file"')}
    if npm test; then git commit --no-verify --message "$file" -- "$file"; else git checkout -- "$file"; fi
  done`;
  const base = git(folder, 'rev-parse', 'HEAD');
  const [seconds] = timed(() =>
    spawnSync('sh', ['-c', script, 'sh', ...filesOf(spec)], { cwd: folder, stdio: 'ignore' }),
  );
  const kept = git(folder, 'diff', '--name-only', base, 'HEAD').split('\n');
  if (!isDeepStrictEqual(kept.sort(), spec.passing.toSorted()))
    throw new Error('The loop kept other files.');
  return seconds;
}
