import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

import { agents, newestPlan } from '../../examples/case.js';
import { timed } from '../support/bench.js';
import { makeMonorepo, SED_SCRIPT } from '../support/monorepo.js';
import { rounded } from '../support/table.js';

const FILES = 50_000;
const BARE_LOOP = fileURLToPath(new URL('../support/read-and-parse.js', import.meta.url));

export const largeRepository = (bench) =>
  bench.repository('monorepo', (folder) => makeMonorepo(folder, FILES));

export const strategize = {
  work: 'Strategize on 50,000 files with imports',
  beside: 'a bare loop that reads and parses them',
  figures: [{ of: (s) => s.ours / s.bare, said: (x) => `${x} times the time`, atMost: 2 }],
  describe: ({ ours, bare }) => `${rounded(ours)} s and ${rounded(bare)} s`,
  round(bench) {
    const place = { folder: largeRepository(bench), home: bench.newHome() };
    const loop = () => execFileSync(process.execPath, [BARE_LOOP], { cwd: place.folder });
    // Whichever side came first would otherwise pay for bringing the files into the page cache.
    loop();
    const [bare] = timed(loop);
    const scope = ['--files', 'packages/**', '--set', 'scope.order=dependencies'];
    const worker = ['--command', `sed -i '${SED_SCRIPT}' {file}`];
    agents(place, ['plan', 'create', 'Use let', ...scope, ...worker]);
    const { id } = newestPlan(place);
    const [ours, { stderr }] = timed(() => agents(place, ['plan', 'start', id]));
    if (newestPlan(place).leaves.total !== FILES) throw new Error(`It has no tree: ${stderr}`);
    return { ours, bare };
  },
};
