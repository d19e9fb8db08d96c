import * as fs from 'node:fs';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { signsOfCluster } from '#dist/services/config/cluster-signs.js';
import { readNatsAccess } from '#dist/services/config/nats-access.js';

import { ClusterProject, hasNats } from '../support/cluster.js';
import { EDIT, numbered, Project, scratchFolder, until } from '../support/project.js';

const CONFIG = '.cleveragents/config.toml';
const at = (port) => `nats://127.0.0.1:${port}`;

/** How the cluster would be reached, with these two files. Nothing connects. */
async function accessWith({ user = '', project = '', env = {} }) {
  const [home, root] = [scratchFolder(), scratchFolder()];
  for (const folder of ['.git', '.cleveragents', 'sub']) fs.mkdirSync(join(root, folder));
  fs.writeFileSync(join(home, 'config.toml'), user);
  fs.writeFileSync(join(root, CONFIG), project);
  const files = signsOfCluster(home, join(root, 'sub'), env);
  const access = files && (await readNatsAccess(files, env));
  return access && { ...access, home, root };
}

describe('where plans are kept', () => {
  const user = `[nats]\nurl = "${at(1)}"\nuser = "ann"\ntls_ca = "ca.pem"\nlease_seconds = 9`;
  const project = `[nats]\nurl = "${at(2)}"\ncredentials = "~/a.creds"\ntls_key = "../key"`;

  test('the environment comes before the project, and that before the user, key by key', async () => {
    expect(await accessWith({})).toBeNull();
    expect((await accessWith({ user })).servers).toEqual([at(1)]);
    const both = await accessWith({ user, project, env: { HOME: '/own' } });
    expect(both).toMatchObject({
      ...{ servers: [at(2)], user: 'ann', lease_seconds: 9, credentials: '/own/a.creds' },
      ...{ tls_ca: join(both.home, 'ca.pem'), tls_key: join(both.root, 'key') },
    });
    const env = { NATS_URL: `127.0.0.1:3, ${at(4)}/`, NATS_USER: 'bob', NATS_CA: '' };
    expect(await accessWith({ user, project, env })).toMatchObject({
      ...{ servers: [at(3), at(4)], user: 'bob' },
      tls_ca: expect.stringContaining('ca.pem'),
    });
  });

  test('an empty address means embedded', async () => {
    expect(await accessWith({ user, project, env: { NATS_URL: '' } })).toBeNull();
    expect(await accessWith({ user, project: 'nats.url = ""' })).toBeNull();
  });

  test.each([
    `\uFEFF[nats]\r\nurl = "${at(1)}"\r\n`,
    `\t[ "nats" ] # ours\n  url = ' ${at(1)} '`,
    `nats.url = "${at(1)}"`,
    `nats = { url = "${at(1)}" }`,
  ])('%j names a cluster', async (project) => {
    expect((await accessWith({ project })).servers).toEqual([at(1)]);
  });

  test.each([
    ['in UTF-16', Buffer.from(`\uFEFF${project}`, 'utf16le'), 'Cannot read'],
    ['in capitals', project.replace('nats', 'NATS'), 'Unknown key "NATS"'],
    ['with a bracket lost', project.replace(']', ''), 'Bad TOML'],
    ['with a no-break space', `nats\u00A0= { url = "${at(1)}" }`, 'Bad TOML'],
    ['with a wrong key', project.replace('url', 'uri'), 'Unknown key "nats.uri"'],
    ['with a web address', project.replace('nats:', 'http:'), 'must be nats://HOST:PORT'],
    ['with a password', `${project}\npassword = "x"`, 'no secret is kept there'],
  ])('a table %s is refused, and does not mean embedded', async (_, project, message) => {
    await expect(accessWith({ project })).rejects.toThrow(message);
  });

  test.each([
    'http://ann:hunter2@127.0.0.1',
    'nats://ann:hunter2',
    'nats://ann:hunter2@',
    'nats://ann:hunter2@127.0.0.1:99999',
    'nats://ann:hunter2%ff@127.0.0.1',
    'nats://ann:hunter2%@127.0.0.1',
    ...[...'/,#? '].map((stray) => `nats://hunter2${stray}hunter2@127.0.0.1`),
  ])('NATS_URL=%s is refused, and not shown', async (NATS_URL) => {
    const { message, hint } = await accessWith({ env: { NATS_URL } }).catch((error) => error);
    expect(message).toContain('NATS_URL is not the address of a NATS server');
    const project = new Project(null);
    const runtime = project.newRuntime({ env: { ...project.env, NATS_URL } });
    const shown = JSON.stringify(await runtime.config.show('nats'));
    expect(message + hint + shown).not.toContain('hunter2');
  });
});

describe('[nats] on the command line', () => {
  test('config set and show', async () => {
    const project = new Project();
    await project.agents('config', 'set', '--user', 'nats.url', at(1));
    await project.agents('config', 'set', '--user', 'nats.replicas', '3');
    await project.agents('config', 'set', 'nats.url', at(2));
    const shown = async () =>
      (await project.json('config', 'show', 'nats'))
        .filter(({ value }) => value !== null)
        .map(({ key, value, source }) => `${key} ${value} ${source}`);
    const rest = ['nats.replicas 3 user', 'nats.lease_seconds 30 default'];
    expect(await shown()).toEqual([`nats.url ${at(2)} project`, ...rest]);
    project.env.NATS_URL = 'nats://ann:hunter2@127.0.0.1:3';
    expect(await shown()).toEqual([`nats.url ${at(3)} environment`, ...rest]);
  });

  test('a secret is neither written nor echoed', async () => {
    const project = new Project();
    const url = 'nats://ann:hunter2@127.0.0.1:1';
    const refuses = async (args, hint) => {
      const { code, stdout, stderr } = await project.agents(...args);
      expect([code > 0, stdout + stderr]).toEqual([true, expect.stringContaining(hint)]);
      expect(stdout + stderr).not.toContain('hunter2');
    };
    await refuses(['config', 'set', 'nats.url', url], 'NATS_PASSWORD');
    await refuses(['config', 'set', 'nats.password', 'hunter2'], 'NATS_PASSWORD');
    await refuses(['config', 'set', 'nats.token', 'hunter2'], 'NATS_TOKEN');
    await refuses(['config', 'set', 'nats.tls_key', 'KEY-----\nhunter2'], 'not its text');
    expect(project.has(CONFIG)).toBe(false);
    project.write({ [CONFIG]: `[nats]\nurl = "${url}"\n` });
    for (const args of [['config', 'show'], ['plan', 'list'], ['doctor']])
      await refuses(args, 'must hold no password');
  });

  test('an action and --set cannot move a plan', async () => {
    const action = `[action]\ndescription = "Move"\n[nats]\nurl = "${at(1)}"\n`;
    const project = new Project({ ...numbered(1), '.cleveragents/actions/move.toml': action });
    const set = ['--files', '*.txt', '--command', EDIT, '--set', `nats.url=${at(1)}`];
    for (const args of [
      ['action', 'show', 'move'],
      ['run', 'The goal', ...set],
    ]) {
      const { code, stderr } = await project.agents(...args);
      expect([code, stderr]).toEqual([2, expect.stringContaining('[nats] cannot be set in')]);
    }
  });
});

test.runIf(hasNats)('a project’s config leads to its cluster from any subfolder', async () => {
  const project = await ClusterProject.open(numbered(1, 'sub/'));
  const url = project.env.NATS_URL;
  project.env.NATS_URL = '';
  const embedded = await project.run(EDIT);
  delete project.env.NATS_URL;
  project.commit({ [CONFIG]: `[nats]\nurl = "${url}"\n` });

  const inSub = { cwd: project.path('sub') };
  const run = ['run', 'The goal', '--files', '**/*.txt', '--command', EDIT, '--detach'];
  const { id } = await project.json(...run, inSub);
  await until(async () => (await project.runtime.plans.show(id)).outcome === 'applied');
  expect((await project.json('plan', 'show', id, inSub)).outcome).toBe('applied');
  const listed = async () => (await project.json('plan', 'list', inSub)).map((plan) => plan.id);
  expect(await listed()).toEqual([id]);
  expect(project.nodes[0].result.stderr).toContain(id);

  project.env.NATS_URL = '';
  expect(await listed()).toEqual([embedded.id]);
  expect((await project.json('plan', 'show', embedded.id)).outcome).toBe('applied');
});
