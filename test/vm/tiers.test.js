// What holds without QEMU: the choice of a tier, and the refusals.
import * as fs from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';

import { expect, test } from 'vitest';

import { resolveTier } from '#dist/domain/gate/tier.js';
import { vmSettingsIn } from '#dist/domain/settings/vm.js';
import { notesOnGuest } from '#dist/domain/vm.js';
import { readCredentials } from '#dist/services/vm/credentials.js';
import { LocalVms } from '#dist/services/vm/local-vms.js';
import { Programs } from '#dist/services/vm/programs.js';

import { EDIT, NOTE, numbered, Project } from '../support/project.js';
import {
  addModel,
  call,
  calls,
  DONE,
  factsOf,
  inTurn,
  isResumed,
  runModel,
  shell,
  write,
} from '../support/scripted.js';

const ALWAYS = { vm: { use: 'always' } };

test.each([
  ['shell_exec', 'SUGGEST', { hasImage: false }, 'sandbox', 'At SUGGEST'],
  ['shell_exec', 'SUGGEST', {}, 'vm', 'At SUGGEST'],
  ['shell_exec', 'OBSERVE', { sandbox: 'unavailable' }, 'vm', 'At OBSERVE'],
  ['shell_exec', 'DIRECT', {}, 'sandbox', 'At DIRECT'],
  ['shell_exec', 'OBSERVE', { use: 'demanded' }, 'sandbox', 'trust selects no VM'],
  [
    'shell_exec',
    'AUTONOMOUS',
    { tier: 'vm', use: 'demanded', hasImage: false },
    'vm',
    'The action it demands',
  ],
  ['command worker', 'OBSERVE', {}, 'sandbox', 'You chose its command'],
  ['command worker', 'AUTONOMOUS', { use: 'always' }, 'vm', 'vm.use demands'],
  ['agent worker', 'OBSERVE', { sandbox: 'off' }, 'host', 'An outside agent'],
  ['git_commit', 'DIRECT', { tier: 'vm' }, 'sandbox', 'no .git'],
  ['file_read', 'OBSERVE', {}, 'in-process', 'no process'],
  ['file_write', 'DIRECT', { tier: 'vm' }, 'vm', 'demands'],
  ['file_write', 'DIRECT', { tier: 'vm', hasImage: false }, 'in-process', 'No image is built'],
])('%s at %s with %j: %s', (subject, trust, means, tier, reason) => {
  const { use = 'auto', sandbox = 'on', hasImage = true } = means;
  const config = { action: { name: 'it', tier: means.tier }, settings: { vm: { use } } };
  const need = subject.startsWith('file_') ? 'in-process' : 'sandbox';
  const task = { subject, need, isLastLevel: false, isStrategist: false };
  expect(resolveTier(task, trust, { sandbox, hasImage, config })).toEqual({
    tier,
    reason: expect.stringContaining(reason),
  });
});

test('without an image, a demand runs nothing on the host, and the plan can be resumed', async () => {
  const project = new Project(numbered(1));
  const plan = await project.run(`${NOTE}; ${EDIT}`, '--set', 'vm.use=always');
  expect(plan).toMatchObject({ code: 1, reason: expect.stringContaining('No VM image is built') });
  expect(plan.stderr + JSON.stringify(plan)).toContain('agents vm build');

  const work = inTurn(calls(write('f0.txt'), shell('echo ran >> "$SCRATCH/ran"')));
  await addModel(project, (request) => (isResumed(request) ? DONE : work(request)));
  const { id, reason_code, files } = await runModel(project, ALWAYS);
  expect([reason_code, files.failed, project.ran]).toEqual(['worker_blocked', 0, []]);
  expect((await project.runtime.plans.explain(id, 'f0.txt')).tiers).toContainEqual(
    expect.objectContaining({
      subject: 'file_write',
      tier: 'in-process',
      reason: expect.stringContaining('No image'),
    }),
  );
  const resumed = await project.runtime.plans.resume(id, { settings: { vm: { use: 'auto' } } });
  expect([resumed.outcome, project.ran]).toEqual(['applied', ['ran']]);
});

test("a demand holds for the commands of a program's own tool", async () => {
  const project = new Project(numbered(1));
  await addModel(project, inTurn(calls(call('own__note', {}))));
  const said = [];
  const run = (_, { exec }) => exec('echo ran').catch((error) => said.push(error.message));
  const tools = { note: { description: 'Notes.', effect: 'read_only', run } };
  const workers = [{ model: 'local', attempts: 1 }];
  const settings = { ...ALWAYS, workers, scope: { include: ['*.txt'] } };
  await project.newRuntime({ tools }).plans.run('Note', { settings });
  expect(said[0]).toContain('No VM image is built');
});

test('a level-2 sub-agent never asks for a VM, and an outside agent is refused', async () => {
  const project = new Project(numbered(1));
  // Any call that asked for a VM would find this, and say so.
  project.write({ '../home/vm/image.json': 'damaged' });
  const delegate = (task, tools) => inTurn(calls(call('delegate', { task, tools })));
  const scripts = {
    undefined: delegate('first'),
    first: delegate('second', ['file_write']),
    second: inTurn(calls(write('f0.txt'))),
  };
  await addModel(project, (request) =>
    scripts[/<task>\n(.*)/.exec(request.messages[0].text)?.[1]](request),
  );
  const { id, outcome } = await runModel(project, ALWAYS);

  expect(outcome).toBe('applied');
  expect(JSON.stringify(await factsOf(project, id, 'NOTICE'))).not.toContain('VM');
  expect((await factsOf(project, id, 'TIER_CHOSEN')).at(-1)).toMatchObject({
    tier: 'in-process',
    reason: 'A level-2 sub-agent never gets a VM.',
  });
  const settings = {
    ...ALWAYS,
    workers: [{ agent: 'mine' }],
    agents: { mine: { command: ['true'] } },
  };
  const refused = await project.runtime.plans
    .run('Edit', { settings })
    .catch((error) => ({ reason: error.message }));
  expect(refused.reason).toContain('The outside agent mine cannot run in one.');
  expect((await project.runtime.doctor()).find(({ name }) => name === 'vm').status).toBe('warning');
});

test("the secrets in a user's git config are known as such", () => {
  const project = new Project(null);
  project.write({
    '../gitconfig': `[user]\nemail = ada@example.invalid
      [url "https://ada:secret-1@example.invalid/"]\ninsteadOf = ssh://git@example.invalid/
      [url "https://secret-2-as-a-name@example.invalid/"]
      [http]\nextraHeader = "Authorization: Basic secret-3=="\nextraheader = Private-Token: secret-4
      [credential]\nhelper = "!f() { echo password=secret-5; }; f"`,
  });
  const { secrets } = readCredentials({ git_config: '~/gitconfig' }, project.env);
  expect(secrets.map(([, value]) => value).join(' ')).toBe(
    'secret-1 secret-2-as-a-name secret-3== secret-4 secret-5',
  );
});

test('a VM that is too small, or too large for this machine, has its setting named', () => {
  const notes = (output, exitCode) => notesOnGuest(output, { exitCode, packages: [] }).join();
  expect([notes('', 137), notes('No space left on device', 1), notes('', 1)]).toEqual([
    expect.stringContaining('vm.memory_mb'),
    expect.stringMatching(/\/tmp.*vm.memory_mb.*vm.space_mb/),
    '',
  ]);
  const vms = new LocalVms({ folder: '', env: {} });
  expect(() => vms.effective({ memory_mb: 2 ** 40 })).toThrow('MB of memory on a machine');
  expect(vms.effective({ cores: 2 ** 20 }).cores).toBe(availableParallelism());
});

test('bad input is refused with its cause', async () => {
  const project = new Project(numbered(1));
  const { vm, plans, config } = project.runtime;
  const credentials = { local: { deploy_keys: ['~/key'] } };
  for (const name of ['-o', 'git-', './a.deb', '?essential'])
    await expect(vm.build({ packages: [name] })).rejects.toThrow('is no name of a Debian package');
  await expect(vm.stop('../ada')).rejects.toThrow('has no VM');
  await expect(plans.run('Edit', { settings: { vm: { credentials } } })).rejects.toThrow(
    'cannot be set for one plan',
  );
  await expect(config.set('vm.credentials.local.variables', '["A"]')).rejects.toThrow(
    'cannot be set for one project',
  );
  expect([await vm.list(), fs.existsSync(join(project.home, 'vm'))]).toEqual([[], false]);

  const names = { deploy_keys: [], variables: [] };
  expect(() => readCredentials({ ...names, variables: ['A'] }, {})).toThrow('The variable A');
  expect(() => readCredentials({ ...names, deploy_keys: ['~/key'] }, project.env)).toThrow(
    'no such file',
  );
  expect(() => readCredentials({ ...names, git_config: '~/' }, project.env)).toThrow(
    'it is no file',
  );

  const withVariable = (VM_WARM_POOL_SIZE) =>
    project
      .newRuntime({ env: { ...project.env, VM_WARM_POOL_SIZE } })
      .config.show('vm.warm_pool_size');
  expect(await withVariable('2')).toEqual([
    { key: 'vm.warm_pool_size', value: 2, source: 'environment' },
  ]);
  expect(vmSettingsIn({ VM_SESSION_TTL_MINUTES: '0.5' })).toEqual({ idle_minutes: 0.5 });
  await expect(withVariable('many')).rejects.toThrow('VM_WARM_POOL_SIZE');
  expect(() => new Programs({ PATH: project.scratch }).find('qemu-system-x86_64')).toThrow(
    'VMs need',
  );
});
