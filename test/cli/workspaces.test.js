import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { EDIT, numbered, Project } from '../support/project.js';

const mayMount = spawnSync('unshare', ['--map-root-user', '--mount', 'true']).status === 0;

function withDependencies(files = numbered(3)) {
  const project = new Project({ ...files, '.gitignore': 'node_modules\n.venv\n.env\n' });
  project.write({ ...numbered(250, 'node_modules/big/'), 'node_modules/dep.js': 'dep\n' });
  return project;
}

describe.each([true, false])('with workspace.overlay = %s', (overlay) => {
  const set = ['--set', `workspace.overlay=${overlay}`];

  test("dependencies are there, and a write to them reaches neither the user's copy nor the next command", async () => {
    const project = withDependencies({ ...numbered(3), 'pkg/a.md': '' });
    project.write({ 'pkg/node_modules/inner.js': '', '.env': 'secret' });
    const intact =
      '[ "$(cat node_modules/dep.js)" = dep -a -e node_modules/big/f1.txt -a ! -e node_modules/new -a -e pkg/node_modules/inner.js -a ! -e .env ]';
    const damage =
      'case {file} in f0*) echo x >> node_modules/dep.js;; f1*) rm node_modules/big/f1.txt;; *) touch node_modules/new;; esac';
    const plan = await project.run(
      `${intact} && ${EDIT} && ${damage}`,
      '--check',
      intact,
      '--validate',
      intact,
      '--parallel',
      '1',
      ...set,
    );
    expect(plan).toMatchObject({ code: 0, files: { changed: 3 } });
    expect(
      (await project.spawn('sh', ['-c', intact.replace('! -e .env', '-e .env')]).done).code,
    ).toBe(0);
    expect(project.changed()).toHaveLength(3);
  });

  test('a cache inside the dependencies is kept', async () => {
    const project = withDependencies();
    const count =
      'mkdir -p node_modules/.cache; echo >> node_modules/.cache/n; wc -l < node_modules/.cache/n >> "$SCRATCH/ran"';
    await project.run(count, '--parallel', '1', ...set);
    expect(project.ran.map(Number)).toEqual([1, 2, 3]);
  });
});

test('large dependencies are mounted where the system allows it, and copied where it does not', async () => {
  const project = withDependencies(numbered(1));
  const worker =
    'cat node_modules/dep.js && id -u >> "$SCRATCH/uid" && { sort -u /proc/mounts | grep -c "repo/node_modules overlay" || echo 0; } | head -1 >> "$SCRATCH/ran"';
  await project.run(worker);
  fs.writeFileSync(join(project.scratch, 'unshare'), '#!/bin/sh\necho refused >&2; exit 1\n', {
    mode: 0o755,
  });
  await project.run(worker, { env: { PATH: `${project.scratch}:${project.env.PATH}` } });
  expect(project.notes('ran')).toEqual([mayMount ? '1' : '0', '0']);
  expect(project.notes('uid').map(Number)).toEqual([process.getuid(), process.getuid()]);
});

test("a monorepo's links, a Python environment and the PATH lead into the workspace", async () => {
  const project = withDependencies({ 'packages/a.txt': '' });
  fs.symlinkSync('../packages', project.path('node_modules/relative'));
  fs.symlinkSync(project.path('packages'), project.path('node_modules/absolute'));
  project.write({
    '.venv/pyvenv.cfg': '',
    '.venv/bin/tool': `#!/bin/sh\ngrep edited ${project.root}/packages/a.txt\n`,
  });
  fs.chmodSync(project.path('.venv/bin/tool'), 0o755);
  const check =
    'cat {file} && tool && grep edited node_modules/relative/a.txt && grep edited node_modules/absolute/a.txt && [ "$VIRTUAL_ENV" = "$PWD/.venv" ]';
  const env = {
    PATH: `${project.path('.venv/bin')}:${project.env.PATH}`,
    VIRTUAL_ENV: project.path('.venv'),
  };
  expect(await project.run(EDIT, '--check', check, { env })).toMatchObject({
    code: 0,
    failures: [],
  });
});

test('submodules and named paths are there, and writes to them are dropped', async () => {
  const [project, library] = [withDependencies(), new Project({ 'lib.md': 'lib\n' })];
  project.git(
    '-c',
    'protocol.file.allow=always',
    'submodule',
    'add',
    '--quiet',
    library.root,
    'sub',
  );
  project.base = project.commit();
  project.write({ '.env': 'on\n' });
  const intact = '[ "$(cat sub/lib.md .env | tr -d "\\n")" = libon ]';
  const plan = await project.run(
    `${intact} && ${EDIT} && echo x | tee sub/lib.md .env`,
    '--validate',
    intact,
    '--set',
    'workspace.dependencies=.env',
  );
  expect(plan).toMatchObject({ code: 0, files: { changed: 3 } });
  expect(project.read('sub/lib.md') + project.read('.env')).toBe('lib\non\n');
  expect(project.changed()).toHaveLength(3);
});

test('a worker can use git, and even wreck its workspace, without harm to the next', async () => {
  const project = new Project({ ...numbered(5), '.gitignore': '*.log\n' });
  project.git('tag', 'v1');
  const worker = `[ -z "$(git status --porcelain --ignored)" ] && git rev-parse v1 && [ "$(git tag)" = v1 ] && case {file} in
    f0*) ${EDIT}; git commit -qam mine; git tag stray; touch junk.log;;
    f1*) mkdir target; touch target/x; exit 1;;
    f2*) rm -rf "$PWD"; exit 1;;
    f3*) echo garbage > ../../index; exit 1;;
    *) ${EDIT};; esac`;
  // The sandbox would keep it from the worst of that.
  const plan = await project.run(
    worker,
    '--parallel',
    '1',
    '--keep-going',
    '--set',
    'sandbox.mode=none',
  );
  expect(project.changed()).toEqual(['f0.txt', 'f4.txt']);
  expect(plan.failures.map(({ output }) => output.length)).toEqual([40, 40, 40]);
  expect(project.git('tag')).toBe('v1');
});

describe('workspace.setup', () => {
  const SETUP = [
    '--set',
    'workspace.setup=! grep broken package.json && echo >> "$SCRATCH/setups" && mkdir deps && cp package.json deps',
  ];

  test('runs once for each state of the manifests', async () => {
    const project = new Project({ ...numbered(4), 'package.json': '' });
    const plan = await project.run(
      EDIT,
      '--files',
      'package.json',
      '--validate',
      'cmp package.json deps/package.json',
      ...SETUP,
    );
    expect(plan).toMatchObject({ code: 0, files: { changed: 5 } });
    expect(project.notes('setups')).toHaveLength(2);
    expect(project.has('deps')).toBe(false);
  });

  test('condemns the change that breaks it, or the baseline', async () => {
    const project = new Project({ 'a.txt': '', 'package.json': '' });
    const plan = await project.run(
      'echo broken >> {file}',
      '--files',
      'package.json',
      '--validate',
      'true',
      '--keep-going',
      ...SETUP,
    );
    expect(plan.failures).toMatchObject([
      { title: 'package.json', error: 'workspace.setup failed', output: 'broken' },
    ]);
    project.commit({ 'package.json': 'broken' });
    expect(await project.run(EDIT, ...SETUP)).toMatchObject({
      code: 1,
      reason_code: 'baseline_failed',
    });
  });
});
