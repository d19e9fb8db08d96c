import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';

import { DatabaseSync } from '@photostructure/sqlite';
import { expect, test } from 'vitest';

import { ClusterProject, hasNats } from '../support/cluster.js';
import { collect, EDIT, numbered, Project } from '../support/project.js';

const KIB = 1024;
const PATIENCE = { timeout: 60_000 };

/** Bytes that no compression shrinks, in the output and in the change. */
const BULKY = `head -c 150000 /dev/urandom | base64 | tee -a {file}`;
const settingsFor = (run, more) => ({ scope: { include: ['*.txt'] }, workers: [{ run }], ...more });

const bytesIn = (folder, pattern = /./, { recursive = true } = {}) =>
  fs
    .readdirSync(folder, { recursive })
    .filter((path) => pattern.test(path))
    .map((path) => fs.lstatSync(join(folder, path), { throwIfNoEntry: false }))
    .reduce((bytes, stats) => bytes + (stats?.isFile() ? stats.size : 0), 0);

async function cancelledPlan({ runtime: { plans } }) {
  const { id } = await plans.run('Goal', { settings: settingsFor(BULKY), apply: false });
  await plans.cancel(id);
  return id;
}

test.each([
  ['this release', 'INCREMENTAL'],
  ['an earlier one', 'NONE'],
])('prune gives the disk back, with a journal that %s made', async (_, mode) => {
  const project = new Project(numbered(4));
  const id = await cancelledPlan(project);
  await project.runtime.close();
  const database = new DatabaseSync(join(project.home, 'journal.db'));
  if (mode === 'NONE') database.exec('PRAGMA auto_vacuum = NONE; VACUUM');
  database.close();
  // What a host that was killed in its clean-up leaves, and a leaf that a person took.
  for (const folder of [`workspaces/${id}/1/1`, 'workspaces/trash-1', `takeovers/${id}/leaf`])
    project.write({ [`../home/${folder}/node_modules/large`]: randomBytes(100 * KIB) });

  // Workspaces are deleted in the background, and a walk through them fails if one goes meanwhile.
  const journal = () => bytesIn(project.home, /^journal\.db(-wal)?$/, { recursive: false });
  expect(journal()).toBeGreaterThan(300 * KIB);
  // The journal stays open, as under a server, so no last close clears its log.
  expect(await project.runtime.plans.prune()).toEqual([id]);
  expect(journal()).toBeLessThan(100 * KIB);
  await expect.poll(() => bytesIn(project.home, /^(workspaces|takeovers)/), PATIENCE).toBe(0);

  expect(bytesIn(project.path('.git/objects'))).toBeGreaterThan(500 * KIB);
  project.git('gc', '--quiet', '--prune=now');
  expect(bytesIn(project.path('.git/objects'))).toBeLessThan(10 * KIB);
});

test('prune spares all that a plan may still need, also what another plan keeps for it', async () => {
  const project = new Project(numbered(2));
  const { plans, invariants } = project.runtime;
  const settings = settingsFor(`echo said; ${EDIT}`);
  const held = await plans.run('Held', { settings, apply: false });
  await invariants.add({ name: 'plain', text: 'No edits', forbid: 'barred', when: 'apply' });
  const constrained = await plans.run('Barred', {
    settings: settingsFor('echo barred >> {file}; chmod +x {file}'),
  });
  expect(constrained.outcome).toBe('constrained');
  expect(await plans.prune()).toEqual([]);

  await invariants.remove('plain');
  const heir = await plans.retry(constrained.id, { apply: false });
  expect(await plans.prune({ all: true })).toEqual([]);
  project.git('gc', '--quiet', '--prune=now');
  expect(JSON.stringify(await collect(plans.logs(held.id)))).toContain('said');
  expect((await plans.diff(held.id)).toString()).toContain('+edited');
  expect((await plans.diff(heir.id, 'f0.txt')).toString()).toContain('+barred');
  expect((await plans.apply(heir.id)).outcome).toBe('applied');
  expect(await plans.prune()).toEqual([heir.id, constrained.id]);

  await plans.undo(heir.id);
  await plans.cancel(held.id);
  expect(await plans.prune()).toEqual([held.id]);
  expect(project.git('for-each-ref', 'refs/cleveragents')).toBe('');
});

test.runIf(hasNats)("prune gives a NATS server's disk back", async () => {
  const project = await ClusterProject.open(numbered(4));
  await cancelledPlan(project);
  const manager = await (await project.client()).jetstreamManager();
  const stored = async () =>
    (await collect(manager.streams.list())).reduce((bytes, { state }) => bytes + state.bytes, 0);
  const bundles = () => bytesIn(dirname(project.servers[0].file), /OBJECTS\/msgs\/.*blk$/);
  expect(await stored()).toBeGreaterThan(1500 * KIB);
  expect(bundles()).toBeGreaterThan(500 * KIB);
  await project.runtime.plans.prune();
  // The outputs share a block of the server's with what stays, so only its count shows them gone.
  expect(await stored()).toBeLessThan(100 * KIB);
  await expect.poll(bundles, PATIENCE).toBeLessThan(10 * KIB);
});
