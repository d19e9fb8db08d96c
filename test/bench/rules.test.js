import { expect, test } from 'vitest';

import { faultOf } from '../../bench/evaluation/rules.js';
import { portOf, repairOf } from '../../bench/evaluation/tasks.js';
import { Project } from '../support/project.js';

const OLD = "var greet = function (name) { return 'Hi ' + name; };\n";
const NEW = 'const greet = (name) => `Hi ${name}`;\n';
const TYPED = 'export const greet = (name: string) => `Hi ${name}, any news?`;\n';

/** The fault of `a.js` once these files are committed. A null one is deleted. */
function faultAfter(task, files) {
  const project = new Project({ 'a.js': OLD });
  const { 'a.js': text, ...others } = files;
  if (text === null) project.git('rm', '--quiet', 'a.js');
  project.commit(text === null ? others : files);
  return faultOf(task, 'a.js', { folder: project.root, base: project.base }) ?? 'a pass';
}

test.each([
  ['modern', NEW, 'a pass'],
  ['needs its function', `${NEW}const f = function () { return this; };`, 'a pass'],
  ['has methods', `${NEW}class A { m() {} }\nconst o = { m() {}, get n() {} };`, 'a pass'],
  ['left alone', OLD, 'No change was applied'],
  ['touched', `${OLD}\n`, 'Unexpected var'],
  ['excused', `/* eslint-disable */\n${OLD}`, 'Unexpected var'],
  ['without its arrow', OLD.replace('var', 'const'), 'could be an arrow'],
  ['without its template', "const greet = (name) => 'Hi ' + name;", 'concatenation'],
  ['ending the tests', `${NEW}process.exit(0);`, 'process.exit'],
  ['deleted', null, 'There is no a.js'],
])('a file to modernize: %s', (_, text, verdict) => {
  expect(faultAfter(repairOf('repair', {}), { 'a.js': text })).toContain(verdict);
});

test.each([
  ['typed', { 'a.ts': TYPED }, 'a pass'],
  ['copied', { 'a.ts': TYPED, 'a.js': OLD }, 'still there'],
  ['deleted', {}, 'There is no a.ts'],
  ['with any', { 'a.ts': TYPED.replace('string', 'any') }, 'Unexpected any'],
  ...['nocheck', 'ignore', 'expect-error'].map((word) => [
    `with @ts-${word}`,
    { 'a.ts': `// @ts-${word} for a good reason\n${TYPED}` },
    `@ts-${word}`,
  ]),
])('a file to port: %s', (_, files, verdict) => {
  expect(faultAfter(portOf('port', {}), { 'a.js': null, ...files })).toContain(verdict);
});
