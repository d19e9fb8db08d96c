// Ports a published package with the real command, and checks the result: npm run example -- NAME
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { agents, commitAll, git, howToLookAround, quote } from './case.js';

const PORTS = fileURLToPath(new URL('ports', import.meta.url));

function stop(message) {
  console.error(message);
  process.exit(2);
}

const [name, names] = [process.argv[2], readdirSync(PORTS)];
if (!names.includes(name)) stop(`Name an example: npm run example -- ${names.join(' | ')}`);
const port = await import(`./ports/${name}/port.js`);

const missing = port.needs.filter(({ probe }) => spawnSync('sh', ['-c', probe]).status !== 0);
if (missing.length > 0) stop(missing.map(({ what }) => `This example needs ${what}.`).join('\n'));

const scratch = mkdtempSync(join(tmpdir(), 'agents-example-'));
const place = { folder: join(scratch, name), home: join(scratch, 'home') };
const { folder } = place;
console.log(`Fetching ${port.source} into ${folder}`);
port.fetch(folder);
cpSync(join(PORTS, name, 'action.toml'), join(folder, `.cleveragents/actions/${name}.toml`));
cpSync(join(PORTS, name, 'glue'), join(folder, '.cleveragents/glue'), { recursive: true });
commitAll(folder, 'Add the action and its glue');
const base = git(folder, 'rev-parse', 'HEAD');

const args = ['run', port.goal, '--action', name];
console.log(`\n$ agents ${args.map(quote).join(' ')}\n`);
const { status } = agents(place, args, 'inherit');

try {
  assert.equal(status, 0, `agents exited with ${status}`);
  const [plan] = JSON.parse(agents(place, ['plan', 'list', '--format', 'json']).stdout);
  assert.equal(plan.outcome, 'applied');
  assert.equal(git(folder, 'status', '--porcelain'), '');
  const testsAt = (commit) => git(folder, 'rev-parse', `${commit}:${port.tests}`);
  assert.equal(testsAt('HEAD'), testsAt(base), 'the tests were changed');
  console.log(`\nChecked: ${port.check(folder, base)}.`);
} catch (error) {
  console.error(`\nThe result is wrong: ${error.message}`);
  process.exitCode = 1;
}
console.log(howToLookAround(place));
