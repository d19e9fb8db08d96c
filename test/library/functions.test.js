import { getEventListeners, once } from 'node:events';
import { appendFile, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

import { expect, test } from 'vitest';

import { numbered, Project, until } from '../support/project.js';
import {
  addModel,
  call,
  calls,
  DONE,
  factsOf,
  inTurn,
  isResumed,
  leafOf,
} from '../support/scripted.js';

const edit = ({ path, files }) => appendFile(join(path, files[0]), 'edited\n');
const read = ({ path }, file) => readFile(join(path, file), 'utf8');
const run = (runtime, settings, options) =>
  runtime.plans.run('The goal', {
    settings: { execution: { fail_fast: false }, ...settings },
    ...options,
  });

test('functions work and judge, and what they throw is the reason', async () => {
  const project = new Project(numbered(6));
  const seen = [];
  const runtime = project.newRuntime({
    workers: {
      async edit(job) {
        if (job.files[0] === 'f0.txt') throw new Error('Not this one');
        if (job.files[0] === 'f1.txt') await writeFile(join(job.path, 'stray.txt'), '');
        await edit(job);
        expect(await job.exec(`tail -n 1 ${job.files[0]}`)).toMatchObject({
          exitCode: 0,
          output: 'edited\n',
        });
      },
    },
    validations: {
      leaf: ({ files }) => files[0] !== 'f2.txt',
      async merge(job) {
        seen.push(job.files.length);
        if ((await read(job, 'f3.txt')).includes('edited')) throw new Error('f3.txt is broken');
      },
    },
  });
  const validations = [{ function: 'leaf', when: 'leaf' }, { function: 'merge' }];
  const plan = await run(runtime, { workers: [{ function: 'edit' }], validations });

  expect([plan.outcome, project.changed()]).toEqual(['partial', ['f4.txt', 'f5.txt']]);
  expect(plan.failures.toSorted((a, b) => a.title.localeCompare(b.title))).toMatchObject([
    { error: 'the worker threw', output: expect.stringContaining('Error: Not this one') },
    { error: expect.stringContaining('stray.txt') },
    { error: '`function leaf` failed', output: 'It returned false.' },
    { error: '`function merge` failed', output: expect.stringContaining('f3.txt is broken') },
  ]);
  // The baseline comes first, and has no files.
  expect(seen[0]).toBe(0);
});

test('a function that runs out of time is waited for, and the next worker gets the leaf', async () => {
  const project = new Project(numbered(1));
  const slow = (job) => once(job.signal, 'abort').then(() => edit(job));
  const runtime = project.newRuntime({ workers: { slow, edit }, validations: { slow } });
  const plan = await run(runtime, {
    workers: [{ function: 'slow' }, { function: 'edit' }],
    validations: [
      { function: 'slow', when: 'final', baseline: 'skip', required: false, timeout_seconds: 0.1 },
    ],
    execution: { subplan_timeout_seconds: 1 },
  });
  expect(project.read('f0.txt')).toBe('0\nedited\n');
  expect(await factsOf(project, plan.id, 'VALIDATION_RAN')).toMatchObject([{ exit_code: null }]);
});

test('a plan that a signal has suspended goes on only in a program that has its functions', async () => {
  const project = new Project(numbered(1));
  const stop = new AbortController();
  const settings = { workers: [{ function: 'edit' }] };
  const first = project.newRuntime({ workers: { edit: () => stop.abort() } });
  await expect(run(first, settings, { detach: true })).rejects.toThrow("this program's functions");
  await expect(run(first, { workers: [{ function: 'toString' }] })).rejects.toThrow(
    'function "toString"',
  );
  await expect(run(first, { ...settings, validations: [{}] })).rejects.toThrow(
    'either this or `function`',
  );
  expect(await first.plans.list()).toEqual([]);
  const { id, reason_code } = await run(first, settings, { signal: stop.signal });
  expect(reason_code).toBe('interrupted');

  const { code, stderr } = await project.agents('plan', 'resume', id);
  expect([code, stderr]).toEqual([
    2,
    expect.stringContaining('createRuntime({ workers: { edit } })'),
  ]);
  expect((await project.newRuntime({ workers: { edit } }).plans.resume(id)).outcome).toBe(
    'applied',
  );
});

test("a program's tools are the agent's, behind the gate", async () => {
  const project = new Project(numbered(1));
  const model = await addModel(
    project,
    inTurn(
      calls(
        call('own__look_up', { word: 7 }),
        call('own__look_up', { word: 'no' }),
        call('own__look_up', { word: 'ja' }),
      ),
      (request) =>
        isResumed(request) ? DONE : calls(call('own__stamp', { path: leafOf(request) })),
    ),
  );
  const input = { type: 'object', properties: { word: { type: 'string' } }, required: ['word'] };
  const tools = {
    look_up: {
      ...{ description: 'Translates a word.', input, effect: 'read_only' },
      run: ({ word }) =>
        word === 'ja' ? { english: 'yes' } : Promise.reject(new Error('No such word')),
    },
    stamp: {
      description: 'Stamps a file.',
      run: ({ path }, { exec }) => void exec(`echo stamp >> ${path}`),
    },
  };
  const settings = {
    workers: [{ model: 'local' }],
    scope: { include: ['*.txt'] },
    reflection: { rounds: 0 },
  };
  const runtime = project.newRuntime({ tools });
  const { id, pending_approvals } = await run(runtime, settings);
  expect(JSON.stringify(model.requests.at(-1).messages)).toMatch(
    /Bad arguments.*No such word.*english/,
  );
  expect(pending_approvals).toMatchObject([{ kind: 'destructive own__stamp' }]);
  await runtime.plans.approve(id);
  await runtime.plans.resume(id);
  expect(project.read('f0.txt')).toBe('0\nstamp\n');

  const broken = project.newRuntime({ tools: { 'no name': tools.stamp } });
  expect((await run(broken, settings)).reason).toContain('The tool "no name" cannot be used');
});

test('plans that share a signal leave no listener on it, which would hold all that they had', async () => {
  setFlagsFromString('--expose-gc');
  const project = new Project(numbered(1));
  const { signal } = new AbortController();
  let started = 0;
  async function wait() {
    started += 1;
    await until(() => started === 2);
    runInNewContext('gc')();
  }
  const runtime = project.newRuntime({ workers: { wait } });
  await Promise.all(
    [1, 2].map(() => run(runtime, { workers: [{ function: 'wait' }] }, { signal })),
  );
  expect(getEventListeners(signal, 'abort')).toEqual([]);
});
