import * as fs from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { describe, expect, onTestFinished, test } from 'vitest';

import { isRunning } from '#dist/services/machine/processes.js';

import { natsServers } from '../../examples/nats-servers.js';
import { hasNats, startServers } from '../support/cluster.js';
import { EDIT, GATE, NOTE, numbered, Project, scratchFolder, until } from '../support/project.js';

const SCRIPT = fileURLToPath(new URL('../../examples/cluster.js', import.meta.url));

function startCluster(project, args, env) {
  const options = { env: { TMPDIR: project.scratch, ...env } };
  const cluster = project.spawn(process.execPath, [SCRIPT, ...args.map(String)], options);
  // These run last first, and the SIGKILL of `spawn` would leave its children behind.
  onTestFinished(async () => {
    project.open();
    cluster.child.kill('SIGTERM');
    await cluster.done;
  });
  return cluster;
}

const freePort = async () => (await natsServers({ folder: scratchFolder() }))[0].port;
const storesOf = ({ scratch }) =>
  fs.readdirSync(scratch).filter((name) => name.startsWith('agents-cluster-'));

function childrenOf({ pid }) {
  if (process.platform !== 'linux') return [];
  const listing = fs.readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8');
  return listing.trim().split(' ').map(Number);
}

describe('npm run cluster', () => {
  test.runIf(hasNats)('runs a plan, drains its nodes and leaves nothing behind', async () => {
    const [project, port] = [new Project(numbered(2)), await freePort()];
    const { child, result, done } = startCluster(project, [
      '--nodes=2',
      '--slots=1',
      '--port',
      port,
    ]);
    await until(() => result.stdout.endsWith('\n') || child.exitCode !== null);
    project.env.NATS_URL = `nats://127.0.0.1:${port}`;
    expect(result.stdout, result.stderr).toBe(`export NATS_URL=${project.env.NATS_URL}\n`);
    const children = childrenOf(child);

    expect((await project.run(EDIT)).outcome).toBe('applied');
    expect(project.changed()).toEqual(['f0.txt', 'f1.txt']);

    project.start('run', 'Again', '--files', 'f0.txt', '--command', `${NOTE}; ${GATE}; ${EDIT}`);
    await until(() => project.ran.length === 1);
    child.kill('SIGINT');
    await until(() => result.stderr.includes('Draining'));
    project.open();
    const { code, stderr } = await done;
    expect(code).toBe(0);
    // A job is done only once its host has the result, so the server was still there.
    expect(stderr.slice(stderr.indexOf('Draining'))).toMatch(/^\[node-\d] Plan .* f0\.txt +done/m);
    expect(stderr.match(/^\[node-\d] Node \S+ has left/gm)).toHaveLength(2);
    expect([children.filter(isRunning), storesOf(project)]).toEqual([[], []]);
  });

  test.for([
    [['--nodes', 'many'], '--nodes takes a whole number from 0 to 100, not "many".'],
    [['--slots', '0'], '--slots takes a whole number of at least 1, not "0".'],
    [['--servers', '2'], '--servers takes 1, 3 or 5, not "2".'],
    [['--servers=3', '--port=65535'], '--port takes a whole number from 1 to 65533'],
    [['--node', '2'], "Unknown option '--node'"],
  ])('refuses %j', async ([args, message]) => {
    const { code, stderr } = await startCluster(new Project(null), args).done;
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  });

  test.runIf(hasNats)('says that its port is taken', async () => {
    const [{ port }] = await startServers();
    const { code, stderr } = await startCluster(new Project(null), ['--port', port]).done;
    expect([code, stderr]).toEqual([1, expect.stringContaining(`Port ${port} is taken`)]);
  });

  test('says how to install a missing server', async () => {
    const project = new Project(null);
    const env = { NATS_SERVER: join(project.scratch, 'missing') };
    const { code, stderr } = await startCluster(project, ['--port', await freePort()], env).done;
    expect([code, stderr]).toEqual([1, expect.stringContaining('apt-get install nats-server')]);
    expect(storesOf(project)).toEqual([]);
  });
});
