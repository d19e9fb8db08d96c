import * as fs from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';

import { describe, expect, inject, test } from 'vitest';

import { NO_SANDBOX, projectWithHome, trying } from '../support/decoys.js';
import { EDIT, numbered } from '../support/project.js';

const lacks = (...needs) => needs.some((need) => inject('missing').includes(need));

/** Each suite passes until `f0.txt` holds "broken", and so is seen to have run. */
const SUITES = {
  'npm test': {
    'package.json': '{ "scripts": { "test": "node check.cjs" } }',
    'check.cjs': `require('assert').doesNotMatch(require('fs').readFileSync('f0.txt', 'utf8'), /broken/);`,
  },
  'cargo test': {
    'Cargo.toml': '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
    'src/lib.rs': '#[test]\nfn whole() { assert!(!include_str!("../f0.txt").contains("broken")); }',
  },
  'python3 -m unittest': {
    'test_a.py': `import unittest
class A(unittest.TestCase):
    def test_whole(self): self.assertNotIn("broken", open("f0.txt").read())\n`,
  },
  make: {
    Makefile: 'check: main\n\t./main\n',
    'main.c': '#include <stdlib.h>\nint main(void) { return !system("grep broken f0.txt"); }\n',
  },
};

test.skipIf(lacks('sandbox', 'compilers', 'toolchains')).each(Object.keys(SUITES))(
  '%s works without tuning',
  async (suite) => {
    const project = projectWithHome({ ...numbered(1), ...SUITES[suite] });
    fs.rmSync(join(project.home, 'config.toml'));
    // rustup looks for its toolchains under HOME, which is a scratch folder here.
    project.env.RUSTUP_HOME = process.env.RUSTUP_HOME ?? join(homedir(), '.rustup');
    project.env.RUSTUP_TOOLCHAIN = process.env.RUSTUP_TOOLCHAIN;
    const plan = await project.run('echo broken >> {file}', '--command', EDIT, '--validate', suite);
    expect(plan).toMatchObject({ code: 0, outcome: 'applied' });
    expect(project.read('f0.txt')).toBe('0\nedited\n');
  },
);

describe.skipIf(lacks('sandbox'))('toolchains in the home', () => {
  const reads = (...paths) => `#!/bin/sh\ncd && cat ${paths.join(' ')}\n`;
  const FILES = {
    '.nvm/versions/node/v1/bin/by-nvm': reads('.nvm/versions/node/v1/etc/data'),
    '.nvm/versions/node/v1/include/node/node.h': '',
    '.nvm/versions/node/v1/etc/data': '',
    '.pyenv/shims/by-pyenv': reads('.pyenv/versions/3/data'),
    '.pyenv/versions/3/data': '',
    '.cargo/bin/cargo': reads('.rustup/settings.toml', '.cargo/registry/a', '.cargo/config.toml'),
    '.rustup/settings.toml': '',
    '.cargo/registry/a': '',
    '.cargo/config.toml': '[build]\njobs = 1\n',
    '.local/share/pipx/venvs/a/bin/by-pipx': reads('.local/share/pipx/venvs/a/pyvenv.cfg'),
    '.local/share/pipx/venvs/a/pyvenv.cfg': '',
    '.local/bin/by-pip': reads('.local/lib/data'),
    '.local/lib/data': '',
    'pythons/3.1/bin/python': reads('pythons/3.1/lib/data'),
    'pythons/3.1/lib/data': '',
    'project/node_modules/.bin/by-npm': reads('project/node_modules/a/data'),
    'project/node_modules/a/data': '',
    'project/bin/by-project': reads('/dev/null'),
    'bin/by-hand': reads('/dev/null'),
  };
  const SECRETS = {
    '.nvm/versions/node/v1/etc/npmrc': '_authToken=decoy',
    '.npmrc': '//registry.example.invalid/:_authToken=decoy',
    '.cargo/credentials.toml': 'decoy',
    '.local/share/keyrings/login': 'decoy',
    'project/notes': 'decoy',
    'bin/.env': 'decoy',
    diary: 'decoy',
  };
  const ON_PATH = [
    ...['.nvm/versions/node/v1/bin', '.pyenv/shims', '.cargo/bin', '.local/bin', 'bin', '.'],
    ...['project/bin', 'project/node_modules/.bin'],
  ];
  const PROGRAMS = [
    ...['by-nvm', 'by-pyenv', 'cargo', 'by-pipx', 'by-pip', 'by-npm', 'by-project', 'by-hand'],
    '.venv/bin/python',
  ];

  test('run, and the secrets beside them stay out of reach', async () => {
    const project = projectWithHome(numbered(1), { ...FILES, ...SECRETS });
    const at = (path) => join(project.user, path);
    const link = (path, target) => {
      fs.mkdirSync(dirname(path), { recursive: true });
      fs.symlinkSync(target, path);
    };
    link(at('.local/bin/by-pipx'), '../share/pipx/venvs/a/bin/by-pipx');
    link(at('.local/bin/no-program'), at('diary'));
    link(at('pythons/3'), '3.1');
    link(project.path('.venv/bin/python'), at('pythons/3/bin/python'));
    const env = { PATH: [...ON_PATH.map(at), project.env.PATH].join(':') };
    const worker = trying('worker', {
      ...Object.fromEntries(PROGRAMS.map((name) => [name, name])),
      ...Object.fromEntries(Object.keys(SECRETS).map((path) => [path, `grep decoy ~/${path}`])),
    });

    await project.run(worker, { env });
    expect(project.notes('worker')).toEqual(PROGRAMS);
    await project.run(worker, '--set', 'sandbox.read=~/.npmrc', { env });
    expect(project.notes('worker')).toEqual([...PROGRAMS, '.npmrc']);
    await project.run(worker, ...NO_SANDBOX, { env });
    expect(project.notes('worker')).toEqual([...PROGRAMS, ...Object.keys(SECRETS)]);
  });
});
