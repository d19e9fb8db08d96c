// Every block of every page is run, loaded or compared, straight from the page. A new page needs
// nothing here if its commands exit 0 in the scene; otherwise see notes.js.
import { existsSync } from 'node:fs';
import { join } from 'node:path';

import { expect, test } from 'vitest';

import { ELSEWHERE } from './elsewhere.js';
import { follow, isAbout } from './follow.js';
import { EVERYWHERE, NOTES } from './notes.js';
import { exhibitsOf, pageOf, PAGES, ROOT } from './pages.js';

const TIMEOUT_MS = 600_000;
const elsewhere = ELSEWHERE.map(([key]) => key);
/** The report's blocks are declarations, which `npm run generate -- --check` holds to the code. */
const pages = PAGES.filter(({ path, blocks }) => blocks.length > 0 && path !== 'docs/api.md');

test.each(pages)(
  '$path works as it says',
  (page) => follow(page, [EVERYWHERE, NOTES[page.path] ?? {}].flatMap(Object.entries), elsewhere),
  TIMEOUT_MS,
);

test('each note and each exception is about something that a page shows', () => {
  const stale = (keys, path) => {
    const shown = pages.filter((page) => !path || page.path === path).flatMap(exhibitsOf);
    return keys.filter((key) => !shown.some((exhibit) => isAbout(key, exhibit)));
  };
  expect([
    ...stale([...elsewhere, ...Object.keys(EVERYWHERE)]),
    ...Object.entries(NOTES).flatMap(([path, notes]) => stale(Object.keys(notes), path)),
    ...ELSEWHERE.map(([, , covering]) => covering).filter((path) => !existsSync(join(ROOT, path))),
  ]).toEqual([]);
});

test.each([
  ['sh', 'agents plan lisst', /page.md:1: agents plan lisst\n.*unknown command/],
  ['sh', 'agents profile show nobody | cat', /nobody/],
  ['sh', 'true', /Nobody runs this command/],
  ['sh', 'agents memory add http://unknown.invalid', /is no server of the scene/],
  ['sh', 'agents run Goal --model openai/unknown', /is no server of the scene/],
  ['console', '$ agents plan list\nNo plan at all.', /No plans/],
  ['toml', '[execution]\nfail_slow = true', /fail_slow/],
  ['toml', '# .cleveragents/actions/a.toml\n[scope]\ninclude = 1', /scope.include/],
  ['js', '// .cleveragents/a.js\nbegin();', /Nobody uses this file/],
  ['yaml', 'a: 1', /Nobody checks this block/],
])('a wrong page fails: %s, %j', async (lang, text, complaint) => {
  const page = await pageOf('page.md', `\`\`\`${lang}\n${text}\n\`\`\`\n`);
  await expect(follow(page)).rejects.toThrow(complaint);
});
