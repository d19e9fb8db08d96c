import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { git, prepare } from '../../case.js';

export const source = 'algorithms@0.9.1';
export const goal = 'Port CommonJS to ES modules';
export const tests = 'test';
export const needs = [];

export function fetch(folder) {
  const devDependencies = { lebab: '3.2.9', mocha: '2.2.5' };
  prepare({ package: source, devDependencies, test: 'sh .cleveragents/glue/test.sh' }, folder);
}

export function check(folder, base) {
  const run = (program, ...args) => execFileSync(program, args, { cwd: folder, encoding: 'utf8' });
  const modulesAt = (commit) =>
    git(folder, 'ls-tree', '-r', '--name-only', commit)
      .split('\n')
      .filter((path) => /\.[cm]?js$/.test(path) && !/^(test|\.cleveragents)\//.test(path))
      .sort();

  const modules = modulesAt('HEAD');
  assert.equal(modules.length, 60);
  assert.deepEqual(
    modules,
    modulesAt(base)
      .map((path) => path.replace(/js$/, 'mjs'))
      .sort(),
  );
  for (const path of modules) {
    assert.doesNotMatch(readFileSync(join(folder, path), 'utf8'), /\brequire\(|\bexports\b/, path);
  }
  // Node loads the whole package as ES modules, without the help that the tests get.
  const use = "import lib from './index.mjs'; process.stdout.write(`${lib.Math.gcd(12, 18)}`)";
  assert.equal(run(process.execPath, '--input-type=module', '--eval', use), '6');

  assert.match(run('npm', 'test'), /\b155 passing/);
  return `${modules.length} files are ES modules, and the package's 155 tests pass`;
}
