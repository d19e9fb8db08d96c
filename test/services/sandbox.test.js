import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';

import { expect, inject, test } from 'vitest';

import { sandboxSchema } from '#dist/domain/settings/sandbox.js';
import { allowedVariables } from '#dist/services/sandbox/environment.js';
import { localSandbox } from '#dist/services/sandbox/local-sandbox.js';
import { seatbelt } from '#dist/services/sandbox/seatbelt.js';
import { privilegedIn } from '#dist/services/sandbox/secrets.js';
import { View } from '#dist/services/sandbox/view.js';

import { plant } from '../support/decoys.js';
import { scratchFolder } from '../support/project.js';

const statusOn = (platform, settings, env = process.env) =>
  localSandbox(scratchFolder(), env, platform).status(sandboxSchema.parse(settings));

test.skipIf(inject('missing').includes('sandbox'))('the status', async () => {
  expect(await statusOn('linux', {})).toBe('on');
  expect(await statusOn('linux', { mode: 'none' })).toBe('off');
  expect(await statusOn('linux', {}, { PATH: '/nowhere' })).toBe('unavailable');
  expect(await statusOn('darwin', {})).toBe('unavailable');
  expect(await statusOn('freebsd', {})).toBe('unavailable');
});

test('a view mounts only what changes something, and keeps the links that lead there', () => {
  const root = scratchFolder();
  plant(root, { 'a/b/c/d': '', 'a/e': '', 'w/x/y': '', other: '' });
  fs.symlinkSync('a/b', join(root, 'link'));
  const rules = Object.entries({
    'link/c': 'read',
    'a/e': 'read',
    'a/b': 'hidden',
    a: 'read',
    other: 'hidden',
    gone: 'read',
    w: 'write',
    'w/x': 'read',
    'w/x/y': 'write',
  }).map(([path, access]) => ({ path: join(root, path), access }));
  const { mounts, links } = new View(rules, root);
  expect(mounts.map(({ path, access }) => `${access} ${path.slice(root.length)}`)).toEqual([
    'read /a',
    'write /w',
    'hidden /a/b',
    'read /a/b/c',
  ]);
  expect(links).toEqual([[join(root, 'link'), 'a/b']]);
});

test('of the system’s settings, what others may not read counts as secret', () => {
  const etc = scratchFolder();
  plant(etc, { passwd: '', shadow: 'decoy', 'ssl/private/key': '', 'ssl/certs/one': '' });
  fs.chmodSync(join(etc, 'shadow'), 0o640);
  fs.chmodSync(join(etc, 'ssl/private'), 0o700);
  expect(privilegedIn(etc).sort()).toEqual([join(etc, 'shadow'), join(etc, 'ssl/private')]);
});

test('a proxy is passed on unless its address has a password, and a name matches whole', () => {
  const env = {
    ...{ https_proxy: 'http://proxy.invalid', HTTP_PROXY: 'http://me:decoy@proxy.invalid' },
    ...{ LC_ALL: 'C', CI: '1', CI_JOB_TOKEN: 'decoy', MY_ONE: '1', NOT_MY_ONE: '1' },
  };
  const passed = Object.keys(env).filter(allowedVariables(env, ['MY_*']));
  expect(passed).toEqual(['https_proxy', 'LC_ALL', 'CI', 'MY_ONE']);
});

test('for macOS, the profile follows the view, and the command’s words arrive whole', async () => {
  const home = scratchFolder();
  plant(home, { 'tool/bin/a': '', 'checkout/a': '', 'workspace/a': '' });
  // It stands in for the `env` before sandbox-exec, and runs what would be inside.
  plant(home, {
    'fake/env': `#!/bin/sh\nuntil [ "$1" = -p ]; do shift; done\nprintf %s "$2" >&2; shift 2; exec "$@"`,
  });
  const at = (path) => join(home, path);
  const rules = [
    { path: at('tool'), access: 'read' },
    { path: at('checkout'), access: 'hidden' },
  ];
  const run = async (network) => {
    const visit = { path: at('workspace'), env: {}, readable: [], writable: [], network };
    const { words, variables, leave } = await seatbelt.confine(new View(rules, home), visit);
    expect(fs.readlinkSync(join(variables.HOME, 'tool'))).toBe(at('tool'));
    const args = [...words.slice(1), 'printf', '<%s>', `a 'b' "$c"`];
    const env = { PATH: `${at('fake')}:${process.env.PATH}` };
    const { stdout, stderr } = spawnSync(words[0], args, { env, encoding: 'utf8' });
    await leave();
    expect([stdout, fs.existsSync(variables.HOME)]).toEqual([`<a 'b' "$c">`, false]);
    return stderr.split(/\n(?=\()/);
  };
  const profile = await run(false);
  const rulesOn = (path) =>
    profile.filter((rule) => rule.includes(`"${at(path)}"`)).map((rule) => rule.split('\n')[0]);
  expect(rulesOn('checkout')).toContain('(deny file-read*');
  expect(rulesOn('tool')).toEqual(['(allow file-read*']);
  expect(rulesOn('workspace')).toContain('(allow file-write*');
  expect(profile.join('\n')).not.toContain('(allow network*)');
  expect((await run(true)).join('\n')).toContain('(allow network*)');
});
