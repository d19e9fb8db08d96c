import { execFileSync, execSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { agents, newestPlan } from '../../examples/case.js';
import { awaitTidiness } from '../support/bench.js';
import { timed } from '../support/measure.js';
import { makeMonorepo, SED_SCRIPT } from '../support/monorepo.js';
import { rounded } from '../support/table.js';

const FILES = 50_000;
const BARE_LOOP = fileURLToPath(new URL('../support/read-and-parse.js', import.meta.url));

export const largeRepository = (bench) =>
  bench.repository('monorepo', (folder) => makeMonorepo(folder, FILES));

export const strategize = {
  work: 'Strategize on 50,000 files with imports',
  beside: 'a bare loop that reads and parses them',
  figures: [
    { of: (s) => s.inPlace / s.bare, said: (x) => `${x} times the time`, atMost: 2 },
    { of: (s) => s.onCopy / s.bare, said: (x) => `${x} with an untracked file`, atMost: 2 },
  ],
  describe: (s) => `${rounded(s.inPlace)} s or ${rounded(s.onCopy)} s, and ${rounded(s.bare)} s`,
  round(bench) {
    const folder = largeRepository(bench);
    const loop = () => execFileSync(process.execPath, [BARE_LOOP], { cwd: folder });
    // Whichever side came first would otherwise pay for bringing the files into the page cache.
    loop();
    const [bare] = timed(loop);
    const inPlace = timeStrategize(bench, folder);
    const untracked = join(folder, 'notes.txt');
    writeFileSync(untracked, '');
    try {
      return { inPlace, onCopy: timeStrategize(bench, folder), bare };
    } finally {
      rmSync(untracked);
    }
  },
};

/** The tree has to have a need for each import of one file by another. */
function timeStrategize(bench, folder) {
  const place = { folder, home: bench.newHome() };
  const scope = ['--files', 'packages/**', '--set', 'scope.order=dependencies'];
  const worker = ['--command', `sed -i '${SED_SCRIPT}' {file}`];
  agents(place, ['plan', 'create', 'Use let', ...scope, ...worker]);
  const { id } = newestPlan(place);
  const [seconds, { stderr }] = timed(() => agents(place, ['plan', 'start', id]));
  awaitTidiness(place);

  const needsIn = ({ needs = [], children }) =>
    children.reduce((total, child) => total + needsIn(child), needs.length);
  const found = needsIn(JSON.parse(agents(place, ['plan', 'tree', id, '--format', 'json']).stdout));
  const imports = Number(execSync(`git grep "from '\\." | wc -l`, { cwd: folder }));
  if (found !== imports) throw new Error(`It found ${found} of ${imports} imports. ${stderr}`);
  return seconds;
}
