import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { git, startRepository } from '../../case.js';

const PACKAGE = 'jython=2.7.3+repack1-1';

export const source = `Python 2.7's lib2to3, from Debian's ${PACKAGE},`;
export const goal = 'Port Python 2 to Python 3';
export const tests = 'lib2to3/tests';
export const needs = [
  {
    probe: `command -v dpkg-deb && apt-cache show ${PACKAGE} | grep -q .`,
    what: `apt, with Debian 12's package lists, to download ${PACKAGE}: apt-get update`,
  },
  {
    probe: "python3 -I -c 'import sys, lib2to3.refactor; sys.exit(sys.version_info < (3, 8))'",
    what: 'Python 3.8 to 3.12 with lib2to3: apt-get install python3 python3-lib2to3',
  },
];

/** Jython carries the source of Python 2.7's library, with its tests, in a jar. Nothing is installed. */
export function fetch(folder) {
  const download = `${folder}-download`;
  mkdirSync(download);
  const run = (program, ...args) =>
    execFileSync(program, args, { cwd: download, stdio: ['ignore', 'ignore', 'pipe'] });
  run('apt-get', 'download', PACKAGE);
  run('dpkg-deb', '--extract', readdirSync(download)[0], '.');
  run('python3', '-m', 'zipfile', '--extract', 'usr/share/java/jython-2.7.3.jar', 'jar');
  const filter = (path) => !/\.(class|pickle)$/.test(path);
  cpSync(join(download, 'jar/Lib/lib2to3'), join(folder, 'lib2to3'), { recursive: true, filter });
  rmSync(download, { recursive: true });
  writeFileSync(join(folder, '.gitignore'), '__pycache__\n*.pickle\n');
  startRepository(folder, `lib2to3 as published in ${PACKAGE}`);
}

export function check(folder, base) {
  const python = (...args) => execFileSync('python3', args, { cwd: folder, encoding: 'utf8' });
  const files = git(folder, 'ls-files', 'lib2to3/*.py', `:!${tests}`).split('\n');
  const changed = git(folder, 'diff', '--name-only', base, 'HEAD').split('\n');
  assert.deepEqual([files.length, changed.length], [72, 64]);
  python('-m', 'py_compile', ...files);
  assert.match(python('.cleveragents/glue/run_tests.py'), /Ran 589 tests.*\s+OK \(skipped=11\)/);
  return `${changed.length} of ${files.length} files were ported, and 578 tests pass on Python 3`;
}
