// Whatever a page names in passing is there: commands, options, settings, scripts, files and headings.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';

import { expect, test } from 'vitest';

import { buildProgram } from '#dist/cli/program.js';
import { CALLS } from '#dist/domain/access/calls.js';
import { subjects } from '#dist/domain/cluster/subjects.js';
import { isCustomEvent } from '#dist/domain/events.js';
import { keysOf } from '#dist/domain/settings/keys.js';
import { actionSchema, configFileSchema } from '#dist/domain/settings/schema.js';

import { Project } from '../support/project.js';
import { exhibitsOf, pageOf, PAGES, ROOT } from './pages.js';

const program = buildProgram();
const commandsOf = (command) => [command, ...command.commands.flatMap(commandsOf)];
const flagsOf = (commands) => [
  '--help',
  ...commands.flatMap(({ options }) => options.flatMap(({ long, short }) => [long, short])),
];
const childOf = (command, name) => command.commands.find((child) => child.name() === name);
const isThere = (path) => existsSync(join(ROOT, path));

const SETTINGS = [configFileSchema, actionSchema].flatMap((schema) =>
  keysOf(schema).map(({ key }) => key),
);
const { scripts } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

/** These look like settings. */
const NO_SETTINGS = [
  ...Object.keys(CALLS),
  'agents.events',
  'agents.lifecycle',
  ...Object.values(subjects),
];
/** The code of the scripts, whose options the pages name too. */
const SCRIPTS = ['bench', 'bench/evaluation', 'examples', 'scripts']
  .flatMap((folder) => readdirSync(join(ROOT, folder)).map((name) => join(ROOT, folder, name)))
  .filter((path) => path.endsWith('.js'))
  .map((path) => readFileSync(path, 'utf8'))
  .filter((code) => /parseArgs|\.option\(/.test(code));

/** `agents plan show ID --format json`, also without `agents`. */
function commandFault(text) {
  const words = text
    .replace(/'[^']*'|"[^"]*"/g, 'TEXT')
    .split(/ [|>;&#)]/)[0]
    .split(/\s+/);
  if (words[0] === 'agents') words.shift();
  else if (words.length < 2 || !childOf(program, words[0])?.commands.length) return;
  const path = [program];
  for (const word of words) {
    const command = path.at(-1);
    if (word.startsWith('-')) {
      if (!flagsOf(path).includes(word.split('=')[0])) return `it has no ${word}`;
    } else if (command.commands.length > 0 && /^[a-z-]+$/.test(word)) {
      if (!childOf(command, word)) return `there is no ${word}`;
      path.push(childOf(command, word));
    }
  }
}

function optionFault(text) {
  const [flag] = /^--[a-z][\w-]*/.exec(text) ?? [];
  if (!flag || flagsOf(commandsOf(program)).includes(flag)) return;
  const inScript = new RegExp(`${flag}(?![\\w-])|\\b${flag.slice(2)}: `);
  if (!SCRIPTS.some((code) => inScript.test(code))) return 'no command has that option';
}

function settingFault(text) {
  const [, key] = /^(?:--set |\[+)?([a-z_]+(?:\.(?:[a-z_]+|NAME))+)(?:$|\]| ?=)/.exec(text) ?? [];
  if (!key || /\.(toml|md|[jt]s|db)$/.test(key) || !SETTINGS.includes(key.split('.')[0])) return;
  if (![...SETTINGS, ...NO_SETTINGS].includes(key)) return 'there is no such setting';
}

function scriptFault(text) {
  const [, name] = /^npm run (?:--silent )?([a-z][\w:-]+)/.exec(text) ?? [];
  if (name && !scripts[name]) return 'there is no such script';
}

/** A path below one of this repository's folders. A reader's own paths have other folders. */
function fileFault(text) {
  const [, path, folder] =
    /^(?:node )?((bench|scripts|guest|(?:src|test)\/[\w-]+)\/[\w./-]*)(?: |$)/.exec(text) ?? [];
  if (path && isThere(folder) && !isThere(path)) return 'there is no such file';
}

function faultsIn(page) {
  const checks = [commandFault, optionFault, settingFault, scriptFault, fileFault];
  const commands = exhibitsOf(page).filter(({ kind }) => kind === 'command');
  return [...page.spans, ...commands].flatMap(({ text, where }) =>
    checks.flatMap((check) => check(text) ?? []).map((fault) => `${where}: ${text}: ${fault}`),
  );
}

function brokenLinksIn(page) {
  const leadsNowhere = ({ url }) => {
    const [file, anchor] = decodeURI(url).split('#');
    const path = posix.join(posix.dirname(page.path), file);
    const target = file ? PAGES.find((other) => other.path === path) : page;
    return anchor === undefined ? !isThere(path) : !target?.anchors.includes(anchor);
  };
  return page.links
    .filter((link) => !URL.canParse(link.url) && leadsNowhere(link))
    .map(({ url, where }) => `${where}: ${url}`);
}

test('each command, option, setting, script and file that a page names exists', () => {
  expect(PAGES.flatMap(faultsIn)).toEqual([]);
});

test('the page on scripting has every field of a report, and only events that there are', async () => {
  const { spans } = PAGES.find(({ path }) => path === 'docs/scripting.md');
  const names = spans.map(({ text }) => text);
  const plan = await new Project().runtime.plans.create('The goal');
  expect(Object.keys(plan).filter((field) => !names.includes(field))).toEqual([]);
  const events = names.filter((name) => /^[A-Z]+(_[A-Z]+)+$/.test(name) && name !== 'NO_COLOR');
  expect(events.filter((type) => isCustomEvent({ type }))).toEqual([]);
});

test('each link leads to a file, and to a heading in it', () => {
  expect(PAGES.flatMap(brokenLinksIn)).toEqual([]);
});

test('each page has a link to it', () => {
  const linked = PAGES.flatMap(({ path, links }) =>
    links.map(({ url }) => posix.join(posix.dirname(path), url.split('#')[0])),
  );
  const orphans = PAGES.map(({ path }) => path).filter((path) => !linked.includes(path));
  expect(orphans.filter((path) => path !== 'README.md')).toEqual([]);
});

test.each([
  '`agents plans list`',
  '`agents plan show ID --watch`',
  '`plan rerun ID`',
  '`--keep-on`',
  '`scope.includes = []`',
  '`--set sandbox.kind=none`',
  '`npm run nothing`',
  '`src/domain/nothing.ts`',
  '[a](nothing.md)',
  '[a](plans.md#nothing)',
  '[a](#nothing)',
])('%s is found out', async (text) => {
  const page = await pageOf('docs/page.md', text);
  expect([...faultsIn(page), ...brokenLinksIn(page)]).toHaveLength(1);
});
