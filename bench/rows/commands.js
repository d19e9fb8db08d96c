import { git } from '../../examples/case.js';
import { treeIn, xargs } from '../support/bench.js';
import { makeMonorepo, pathsOf, SED_SCRIPT } from '../support/monorepo.js';
import { rounded } from '../support/table.js';
import { largeRepository } from './strategize.js';

const WAIT_SECONDS = 5;

/** Times `xargs` and then a plan, each on the repository as it was made. Both have to make the same tree. */
export function besideXargs(bench, repository, { words, files, args }) {
  const folder = repository();
  const [bare, expected] = [xargs(folder, words, files), treeIn(folder)];
  const { seconds } = bench.agents(repository(), args);
  if (git(folder, 'rev-parse', 'HEAD^{tree}') !== expected) throw new Error('The trees differ.');
  return { ours: seconds, bare };
}

export const sed = {
  work: 'a one-line `sed` on 2,000 files of those, sandboxed, through to Apply',
  beside: '`xargs -P2 -n1`',
  figures: [{ of: (s) => s.ours / s.bare, said: (x) => `${x} times the time`, atMost: 10 }],
  describe: ({ ours, bare }) => `${rounded(ours)} s and ${rounded(bare)} s`,
  round: (bench) =>
    besideXargs(bench, () => largeRepository(bench), {
      words: ['sed', '-i', SED_SCRIPT],
      files: pathsOf(2000),
      args: [
        'run',
        'Use let',
        '--files',
        'packages/p0/**',
        '--set',
        'guards.budget.max_file_writes=2000',
        '--command',
        `sed -i '${SED_SCRIPT}' {file}`,
      ],
    }),
};

export const waiting = {
  work: '100 leaves that each wait 5 s, with `--parallel 100`',
  beside: '5 s',
  figures: [{ of: (s) => s.ours / WAIT_SECONDS, said: (x) => `${x} times the time`, atMost: 1.5 }],
  describe: ({ ours }) => `${rounded(ours)} s`,
  round(bench) {
    const folder = bench.repository('hundred', (folder) => makeMonorepo(folder, 100));
    const command = `sleep ${WAIT_SECONDS}; sed -i '${SED_SCRIPT}' {file}`;
    const args = ['run', 'Use let', '--parallel', '100', '--command', command];
    const { seconds } = bench.agents(folder, args);
    const changed = git(folder, 'diff', '--name-only', 'HEAD^').split('\n');
    if (changed.length !== 100) throw new Error(`It changed ${changed.length} files.`);
    return { ours: seconds };
  },
};
