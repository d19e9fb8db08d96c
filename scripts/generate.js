// Writes the files that are generated from the code. With --check, it fails if one is stale.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';

import { apiReport } from './generators/api.js';
import { callReference } from './generators/calls.js';
import { charts } from './generators/charts.js';
import { commandReference } from './generators/commands.js';
import { settingsReference } from './generators/settings.js';

const files = {
  ...(await charts()),
  'docs/api.md': await apiReport(),
  'docs/calls.md': callReference(),
  'docs/commands.md': commandReference(),
  'docs/settings.md': settingsReference(),
};

for (const [path, text] of Object.entries(files)) {
  if (existsSync(path) && readFileSync(path, 'utf8') === text) continue;
  if (process.argv.includes('--check')) {
    console.error(`${path} is stale. Run: npm run generate`);
    process.exitCode = 1;
  } else {
    writeFileSync(path, text);
  }
}
