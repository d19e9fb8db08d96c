import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { EDIT, numbered, Project } from '../support/project.js';

const CONFIG = '.cleveragents/config.toml';

describe('config', () => {
  test('init writes a file that is valid, and never overwrites one', async () => {
    const project = new Project();
    expect((await project.agents('init')).stdout).toContain(`Wrote ${project.path(CONFIG)}`);
    await project.agents('config', 'set', 'execution.max_children', '4');
    expect(await project.json('init')).toMatchObject({ code: 0, created: false });
    expect(project.read(CONFIG)).toContain('# fail_fast = true');
    expect(await project.json('config', 'show', 'execution.max_children')).toEqual([
      { key: 'execution.max_children', value: 4, source: 'project' },
    ]);
  });

  test('set keeps comments, and show says where each value comes from', async () => {
    const project = new Project({ [CONFIG]: '# ours\n[execution]\nfail_fast = true # careful\n' });
    await project.agents('config', 'set', 'execution.fail_fast', 'false');
    await project.agents('config', 'set', 'scope.protect', 'old');
    await project.agents('config', 'set', 'scope.protect', 'test/**');
    await project.agents('config', 'set', '--user', 'scope.protect', '["docs"]');
    await project.agents('config', 'set', '--user', 'apply.branch', '123');
    expect(project.read(CONFIG)).toMatch(
      /^# ours\n\[execution\]\nfail_fast = false +# careful\n+\[scope\]\n/,
    );
    expect(readFileSync(join(project.home, 'config.toml'), 'utf8')).toContain('branch = "123"');
    const { stdout } = await project.agents('config', 'show');
    expect(stdout).toMatch(/execution.fail_fast +project +false/);
    expect(stdout).toMatch(/execution.max_parallel_subplans +default +10/);
    expect(stdout).toMatch(/scope.protect +user \+ project +\["docs","test\/\*\*"\]/);
  });

  test('set starts a list of tables in a file that has none', async () => {
    const project = new Project({ [CONFIG]: '# ours\r\n[execution]\r\nfail_fast = true' });
    await project.agents('config', 'set', 'validations', '[{ run = "npm test" }]');
    expect(project.read(CONFIG)).toBe(
      '# ours\r\n[execution]\r\nfail_fast = true\r\n[[validations]]\r\nrun = "npm test"\r\n',
    );
  });

  test('with a BOM and CRLF gives the result of the clean file', async () => {
    const project = new Project({ [CONFIG]: '\uFEFF[scope]\r\ninclude = ["données/**"]\r\n' });
    await project.agents('config', 'set', 'scope.order', 'dependencies');
    expect(await project.json('config', 'show', 'scope')).toEqual(
      expect.arrayContaining([
        { key: 'scope.include', value: ['données/**'], source: 'project' },
        { key: 'scope.order', value: 'dependencies', source: 'project' },
      ]),
    );
  });
});

test('an action stores plan options, below the flags and above the config', async () => {
  const project = new Project({
    ...numbered(3),
    [CONFIG]: '[scope]\ninclude = ["nothing"]\nexclude = ["f0.txt"]',
  });
  const options = [
    '--description',
    'Edits',
    '--profile',
    'auto',
    '--files',
    '*.txt',
    '--command',
    EDIT,
    '--validate',
    'true',
  ];
  expect((await project.agents('action', 'create', 'edit', ...options)).stdout).toContain(
    '--action edit',
  );
  expect((await project.agents('action', 'list')).stdout).toMatch(/edit +Edits/);
  expect((await project.agents('action', 'show', 'edit')).stdout).toContain(`run = "${EDIT}"`);
  expect((await project.json('action', 'create', 'edit')).error.message).toContain(
    'exists already',
  );

  const plan = await project.json('run', 'Goal', '--action', 'edit', '--exclude', 'f1.txt');
  expect(plan).toMatchObject({ code: 0, checked: true, profile: { source: 'action' } });
  expect(project.changed()).toEqual(['f2.txt']);
});

test('a plan is created anywhere, linked to a resource, started, and executed', async () => {
  const project = new Project();
  const elsewhere = { cwd: project.scratch };
  const { stdout } = await project.agents('plan', 'create', 'Goal', '--files', '*.txt', elsewhere);
  const id = stdout.trim();
  expect(stdout).toMatch(/^[0-9a-f]{12}\n$/);
  expect((await project.agents('plan', 'show', id)).stdout).toContain(`agents plan execute ${id}`);
  expect((await project.agents('plan', 'diff', id)).stdout).toBe('');
  expect((await project.json('plan', 'start', id, elsewhere)).error.message).toContain(
    'not a git repository',
  );

  await project.agents('resource', 'add', 'api', 'repo', elsewhere);
  expect((await project.json('plan', 'link', id, '--resource', 'api', elsewhere)).repository).toBe(
    project.root,
  );
  expect(await project.json('plan', 'start', id, elsewhere)).toMatchObject({
    code: 0,
    state: 'SUSPENDED',
    phase: 'strategize',
    files: { pending: 3 },
  });
  expect((await project.json('plan', 'link', id, '--resource', 'api')).error.message).toContain(
    'already started',
  );
  expect(await project.json('plan', 'execute', id)).toMatchObject({
    code: 2,
    error: { hint: expect.stringContaining('--command') },
  });
  expect((await project.json('plan', 'execute', id, '--files', 'f0.txt')).error.message).toContain(
    'can no longer change',
  );
  expect(await project.json('plan', 'execute', id, '--command', EDIT, elsewhere)).toMatchObject({
    code: 0,
    outcome: 'applied',
  });
  expect((await project.agents('plan', 'list')).stdout).toMatch(
    new RegExp(`${id} +TERMINATED +applied +3/3 .* Goal`),
  );
});

test('a table lines up by the columns that a terminal gives each character', async () => {
  const project = new Project(null);
  for (const name of ['設定', 'e\u0301te\u0301', 'plain'])
    project.write({ [`.cleveragents/actions/${name}.toml`]: 'action.description = "Text"' });
  const { stdout, stderr } = await project.agents('action', 'list');
  const starts = stdout.match(/^.*(?=Text$)/gm);
  expect([starts, stderr]).toEqual([['e\u0301te\u0301     ', 'plain   ', '設定    '], '']);
});

test('resources name repositories', async () => {
  const [project, other] = [new Project(), new Project()];
  mkdirSync(other.path('sub'));
  await project.agents('resource', 'add', 'other', other.path('sub'));
  expect((await project.json('resource', 'add', 'other', '.')).error.message).toContain(
    'exists already',
  );
  expect(await project.json('resource', 'list')).toEqual([{ name: 'other', path: other.root }]);
  await project.run(EDIT, '--resource', 'other');
  expect([project.changed().length, other.changed().length]).toEqual([0, 3]);
  expect((await project.agents('resource', 'remove', 'other')).stdout).toBe('Removed other.\n');
  expect((await project.agents('resource', 'list')).stdout).toContain('No resources');
});
