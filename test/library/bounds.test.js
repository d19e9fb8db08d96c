// What is tried again gives up in the end, and what is listened to is let go.
import { getEventListeners } from 'node:events';
import { appendFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate as turn } from 'node:timers/promises';

import { expect, test } from 'vitest';

import { scanAt } from '#dist/actors/effects/imports.js';
import { writeSession } from '#dist/actors/session-writer.js';
import { Workbench } from '#dist/actors/workbench.js';

import { numbered, Project } from '../support/project.js';

test('a piece and an undo give up on a branch that moves at every try, and work once it rests', async () => {
  const project = new Project(numbered(1));
  let [isRestless, moves] = [false, 0];
  const move = () => {
    if (!isRestless) return;
    project.git('commit', '--quiet', '--allow-empty', '--message', `move ${++moves}`);
  };
  const { plans } = project.newRuntime({
    workers: { edit: ({ path, files }) => appendFile(join(path, files[0]), 'edited\n') },
    validations: { move },
  });
  const settings = {
    workers: [{ function: 'edit' }],
    validations: [{ function: 'move', when: 'final' }],
  };
  const { id } = await plans.run('The goal', { settings, apply: false });
  const gaveUp = { code: 'conflict', message: expect.stringContaining('main has moved during') };

  isRestless = true;
  await expect(plans.apply(id, { ready: true })).rejects.toMatchObject(gaveUp);
  expect([moves, project.changed()]).toEqual([5, []]);
  isRestless = false;
  expect(await plans.apply(id)).toMatchObject({ outcome: 'applied' });

  isRestless = true;
  await expect(plans.undo(id, { observer: move })).rejects.toMatchObject(gaveUp);
  expect([moves, project.changed()]).toEqual([10, ['f0.txt']]);
  await plans.undo(id);
  expect(project.changed()).toEqual([]);
});

test('a write to a session that loses every race gives up', async () => {
  const journal = { read: async () => [], append: async () => false };
  const fact = { type: 'SESSION_STARTED', data: {} };
  await expect(writeSession(journal, 'ab12', fact)).rejects.toMatchObject({ code: 'unavailable' });
});

test('tracked work hears of a signal that has aborted, and leaves no listener on one that lasts', async () => {
  const bench = new Workbench();
  const isStopped = async ({ aborted }) => aborted;
  expect(await bench.track(AbortSignal.abort(), isStopped)).toBe(true);

  const { signal } = new AbortController();
  expect(await bench.track(signal, isStopped)).toBe(false);
  expect(getEventListeners(signal, 'abort')).toEqual([]);
});

// Vitest fails the run for a rejection that nothing handles, as Node would end the host.
test('a scan whose workspace is cancelled before the scan needs it fails with that cause alone', async () => {
  const cancelled = new Error('cancelled');
  const shop = {
    pool: async () => ({ take: () => Promise.reject(cancelled) }),
    repository: () => turn({ root: '/' }),
    services: { machine: { cores: 1 }, scanImports: ({ root }) => root },
  };
  await expect(scanAt(shop, 'commit', { tracked: [], files: [] }, {})).rejects.toBe(cancelled);
});
