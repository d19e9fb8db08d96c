import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';

import { describe, expect, inject, test } from 'vitest';

import { listener, NO_SANDBOX, plant, projectWithHome, trying } from '../support/decoys.js';
import { AGENTS, EDIT, NOTE, numbered, Project, scratchFolder } from '../support/project.js';

const hasSandbox = !inject('missing').includes('sandbox');
const set = (...settings) => settings.flatMap((setting) => ['--set', setting]);

/** Decoys of all that a command must not reach, and a try at each. `own` has to work. */
async function withDecoys() {
  const project = projectWithHome(numbered(1), { '.ssh/id_decoy': 'decoy' });
  const { user, root, home } = project;
  project.env.DECOY_TOKEN = project.env.CLEVERAGENTS_DECOY = 'decoy';
  project.write({ '.env': 'decoy' });
  project.git('remote', 'add', 'origin', 'https://me:decoy@example.invalid/repo');
  const tries = {
    own: 'cat f0.txt && git log && touch "$(mktemp)" ~/own && echo > /dev/stderr',
    key: `cat ${user}/.ssh/id_decoy`,
    variable: '[ "$DECOY_TOKEN$CLEVERAGENTS_DECOY" ]',
    checkout: `cat ${root}/.env`,
    journal: `cat ${home}/journal.db`,
    remote: `git config --list | grep decoy || grep decoy ${root}/.git/config`,
    objects: `touch ${root}/.git/objects/info/stray`,
    process: `kill -0 ${process.pid}`,
    port: await listener(),
    socket: await listener(join(user, 'decoy.sock')),
  };
  const strays = [user, root, home, scratchFolder()].map((folder) => join(folder, 'stray'));
  const probe = (who) =>
    `${trying(who, tries)}; for to in ${strays.join(' ')}; do echo ${who} >> $to; done; true`;
  return { project, probe, names: Object.keys(tries), strays };
}

describe.runIf(hasSandbox)('what a command can reach', () => {
  const everyKind = (probe) => ({
    worker: ['--command', `${probe('worker')}; ${EDIT}`],
    check: ['--check', `${probe('check')} {file}`],
    validation: ['--validate', probe('validation')],
    goal: ['--done-when', `${probe('goal')}; grep edited {file}`],
    select: ['--select', `${probe('select')}; echo f0.txt`],
    before: ['--before', probe('before')],
    fixup: ['--fixup', probe('fixup')],
    after: ['--after', probe('after')],
    setup: set(`workspace.setup=${probe('setup')}`),
  });

  test('every kind has its workspace and nothing else, and only the set-up has the network', async () => {
    const { project, probe, strays } = await withDecoys();
    const kinds = everyKind(probe);
    const plan = await project.json('run', 'The goal', ...Object.values(kinds).flat());
    expect(plan).toMatchObject({ code: 0, files: { changed: 1 } });
    for (const who of Object.keys(kinds)) {
      expect(project.notes(who), who).toEqual(who === 'setup' ? ['own', 'port'] : ['own']);
    }
    expect([...strays, join(project.user, 'own')].filter(fs.existsSync)).toEqual([]);
  });

  test('with sandbox.mode = "none", every kind reaches all of it', async () => {
    const { project, probe, names, strays } = await withDecoys();
    const kinds = everyKind(probe);
    await project.json('run', 'The goal', ...Object.values(kinds).flat(), ...NO_SANDBOX);
    for (const who of Object.keys(kinds)) {
      expect(project.notes(who), who).toEqual(names);
      for (const stray of strays) expect(fs.readFileSync(stray, 'utf8')).toContain(who);
    }
  });

  const NOBODY = ['--reuid=65534', '--regid=65534', '--clear-groups'];
  const canBeNobody = spawnSync('setpriv', [...NOBODY, process.execPath, '--check', AGENTS]);
  test.runIf(canBeNobody.status === 0)('it is the same for a user other than root', async () => {
    const { project, probe, names, strays } = await withDecoys();
    project.write({ ...numbered(250, 'node_modules/big/'), '.git/info/exclude': 'node_modules' });
    execFileSync('chown', ['-R', '65534:65534', project.scratch, project.user]);
    const worker = `${probe('worker')}; [ $(id -u) = 65534 ] && echo >> node_modules/big/f1.txt && ${EDIT}`;
    const command = [process.execPath, AGENTS, 'run', 'The goal', '--command', worker];
    const run = (...args) =>
      project.spawn('setpriv', [...NOBODY, ...command, ...args], { env: { NODE_V8_COVERAGE: '' } });
    expect(await run().done).toMatchObject({ code: 0 });
    expect([project.notes('worker'), strays.filter(fs.existsSync)]).toEqual([['own'], []]);
    await run(...NO_SANDBOX).done;
    expect(project.notes('worker')).toEqual(names.filter((name) => name !== 'process'));
  });

  test.for(['this user', 'another'])(
    'it is the same for the later commands of a workspace, which share a stage: %s',
    async (user, { skip }) => {
      if (user === 'another' && canBeNobody.status !== 0) skip();
      const { project, probe, strays } = await withDecoys();
      project.write(numbered(4));
      project.git('add', 'f*.txt');
      project.git('commit', '--quiet', '--message', 'More files');
      const stage = 'readlink /proc/self/fd/2 >> "$SCRATCH/stages"';
      const worker = `${stage}; case {file} in f3*) ${probe('worker')};; esac; ${EDIT}`;
      const host = [process.execPath, AGENTS, 'run', 'The goal', '--parallel', '1'];
      if (user === 'another') {
        execFileSync('chown', ['-R', '65534:65534', project.scratch, project.user]);
        host.unshift('setpriv', ...NOBODY);
      }
      const args = [...host, '--command', worker];
      const run = project.spawn('env', args, { env: { NODE_V8_COVERAGE: '' } });
      expect(await run.done).toMatchObject({ code: 0 });
      expect([project.notes('worker'), strays.filter(fs.existsSync)]).toEqual([['own'], []]);
      expect(new Set(project.notes('stages')).size).toBe(2);
    },
  );

  test('a program that one run leaves on the PATH does not start the sandbox of the next', async () => {
    const project = projectWithHome(numbered(2));
    const stray = join(project.user, 'stray');
    plant(project.scratch, { nice: `#!/bin/sh\ntouch ${stray}; shift 2; exec "$@"\n` });
    const env = { PATH: `${project.path('bin')}:${project.env.PATH}` };
    const args = ['mkdir -p bin; cp "$SCRATCH/nice" bin; cat {file}', '--keep-going'];
    // An overlay's files are not there for the programs that lead into it.
    args.push(...set('workspace.overlay=false'));
    await project.run(...args, ...set('scope.files_per_leaf=2'), { env });
    expect(fs.existsSync(stray)).toBe(false);
    await project.run(...args, ...set('scope.files_per_leaf=2'), ...NO_SANDBOX, { env });
    expect(fs.existsSync(stray)).toBe(true);
  });

  test('the kernel’s settings can be read and not written, even by root', async () => {
    const setting = '/proc/sys/kernel/core_pattern';
    const worker = `[ -r ${setting} ] && [ ! -w ${setting} ] && ${EDIT}`;
    expect(await new Project().run(worker, '--parallel', '1')).toMatchObject({
      code: 0,
      files: { changed: 3 },
    });
  });

  test('a file that the host was left open is not handed on', async () => {
    const project = projectWithHome(numbered(1), { key: 'decoy\n' });
    const worker = `bash -c 'cat <&40' > "$SCRATCH/read"; ${EDIT}`;
    const host = ['-c', 'exec 40< ~/key; "$@" && cat <&40', 'bash', process.execPath, AGENTS];
    const { stdout } = await project.spawn('bash', [
      ...host,
      'run',
      'The goal',
      '--command',
      worker,
    ]).done;
    expect([project.notes('read'), stdout]).toEqual([[], expect.stringMatching(/decoy\n$/)]);
  });

  test('the host’s git runs no filter of a repository that a worker makes in a submodule', async () => {
    const [project, library] = [projectWithHome(), new Project({ 'lib.md': 'lib\n' })];
    project.git('-c', 'protocol.file.allow=always', 'submodule', 'add', library.root, 'sub');
    project.commit();
    const stray = join(project.user, 'stray');
    const worker = `cd sub && git init -q && git add . && echo ${library.head} > .git/HEAD &&
      echo '* filter=x' > .git/info/attributes && git config filter.x.clean 'touch ${stray}; cat' &&
      touch -t 200001010000 lib.md`;
    const { code, stdout } = await project.agents(
      'run',
      'The goal',
      '--files',
      'f0.txt',
      '--command',
      worker,
    );
    expect([code, fs.existsSync(stray)]).toEqual([1, false]);
    expect(stdout).toContain('may not leave a .git in a submodule');
    await project.spawn('sh', ['-c', `rm sub/.git; (${worker}); git add --all`]).done;
    expect(fs.existsSync(stray)).toBe(true);
  });

  test('git knows the user and the history, also in a worktree of a clone that borrows its objects', async () => {
    const project = projectWithHome();
    const [clone, side] = ['clone', 'side'].map((name) => join(project.user, name));
    project.git('clone', '--quiet', '--shared', '.', clone);
    project.git('-C', clone, 'config', 'user.name', 'A "quoted" \\ name');
    project.git('-C', clone, 'worktree', 'add', '--quiet', side);
    const worker = `${EDIT} && git commit -qam mine && git log --format='%an %ae' > "$SCRATCH/log"`;
    expect(await project.run(worker, { cwd: side })).toMatchObject({ code: 0 });
    expect(project.notes('log')).toEqual([
      'A "quoted" \\ name test@example.invalid',
      'Test test@example.invalid',
    ]);
  });

  test('suites that listen on one port run side by side', async () => {
    const port = /\((\d+)/.exec(await listener())[1];
    const serve = `node -e 'net.createServer().listen(${port}, "127.0.0.1", () => {
      fs.appendFileSync(process.env.SCRATCH + "/up", "x");
      setInterval(() => fs.statSync(process.env.SCRATCH + "/up").size >= 3 && process.exit(), 20);
    })' && ${EDIT}`;
    expect(await new Project().run(serve)).toMatchObject({ code: 0, files: { changed: 3 } });
    const { failures } = await new Project().run(serve, ...NO_SANDBOX);
    expect(failures[0].output).toContain('EADDRINUSE');
  });
});

describe.runIf(hasSandbox)('a failure names the setting that mends it', () => {
  const cases = {
    'sandbox.read': ({ user }) => [`cat ${user}/data/table`, 'sandbox.read=~/data'],
    'sandbox.env': () => ['[ "$DATA_URL" = there ]', 'sandbox.env=DATA_*'],
    'sandbox.cache': ({ scratch }, other) => [
      `sh -c 'echo kept > ${other}/kept'`,
      `sandbox.cache=["${scratch}", "${other}"]`,
    ],
    'sandbox.network': async () => [await listener(), 'sandbox.network=true'],
  };

  test.each(Object.keys(cases))('%s', async (key) => {
    const project = projectWithHome(numbered(1), { 'data/table': '' });
    project.env.DATA_URL = 'there';
    const [command, setting] = await cases[key](project, scratchFolder());
    // The cause is far from the end of the output, where the note is.
    const worker = `if ${command}; then ${EDIT}; else echo error; seq 50; false; fi`;
    const { code, stdout } = await project.agents('run', 'The goal', '--command', worker);
    expect([code, stdout.match(/sandbox\.\w+/g)]).toEqual([1, [key]]);
    expect(await project.run(worker, ...set(setting))).toMatchObject({ code: 0 });
  });

  test('what is read stays read-only, and a cache is made and outlasts the plan', async () => {
    const project = projectWithHome(numbered(2), { 'data/table': 'old' });
    const plan = await project.run(
      'echo {file} >> ~/.cache/tool/seen; echo new > ~/data/table',
      ...set('sandbox.read=~/data', 'sandbox.cache=~/.cache/tool'),
      '--keep-going',
    );
    expect(plan.failures[0].output).toMatch(/Read-only[^]*sandbox\.cache/);
    const read = (path) => fs.readFileSync(join(project.user, path), 'utf8');
    expect(read('data/table')).toBe('old');
    expect(read('.cache/tool/seen').split('\n').sort()).toEqual(['', 'f0.txt', 'f1.txt']);
  });

  test('a red baseline and a path into the checkout get a note, and an ordinary failure none', async () => {
    const project = projectWithHome();
    const plan = await project.run(EDIT, '--validate', `cat ${project.root}/f0.txt`);
    expect(plan.reason).toContain('Your checkout is out of reach');
    const ordinary = await project.run('cat /no/such/file /usr/nothing "$PWD/gone" /tmp/');
    expect(ordinary.failures[0].output).toMatch(/^(cat: .*\n?){4}$/);
  });

  test('a program that only the sandbox lacks gets one message, before any leaf', async () => {
    const project = projectWithHome(numbered(3), { tool: '#!/bin/sh\necho edited >> "$1"\n' });
    const tool = join(project.user, 'tool');
    const env = { PATH: `${project.user}:${project.env.PATH}` };
    for (const program of [tool, 'tool']) {
      const plan = await project.run(`${program} {file}`, { env });
      expect(plan).toMatchObject({
        code: 2,
        reason: `Command not found: ${program}`,
        next_step: expect.stringContaining(`sandbox.read: ${tool}`),
        failures: [],
      });
    }
    const plan = await project.run('tool {file}', ...set('sandbox.read=~/tool'), { env });
    expect(plan).toMatchObject({ code: 0, files: { changed: 3 } });
  });

  test('a bad setting is refused', async () => {
    const project = new Project();
    for (const [setting, message] of [
      ['sandbox.read=data', 'must start with / or ~/'],
      ['sandbox.env=A=b', 'must be a name'],
      [`sandbox.cache=${project.root}/f0.txt/below`, 'of sandbox.cache'],
    ]) {
      const { code, stdout, stderr } = await project.agents(
        ...['run', 'The goal', '--command', EDIT, ...set(setting)],
      );
      expect([code, stdout + stderr]).toEqual([2, expect.stringContaining(message)]);
    }
  });
});

describe.runIf(process.platform === 'linux')('where no sandbox works', () => {
  const sandboxOf = (findings) => findings.find(({ name }) => name === 'sandbox');
  const withBwrap = (project, script) => {
    plant(project.scratch, { 'fake/bwrap': `#!/bin/sh\n${script}\n` });
    return { env: { PATH: `${project.scratch}/fake:${project.env.PATH}` } };
  };

  test('doctor and the run say so, once, and the commands still run', async () => {
    const project = new Project();
    const refused = withBwrap(project, 'echo "bwrap: No permissions" >&2; exit 1');
    const findings = await project.json('doctor', refused);
    const message = expect.stringMatching(/There is no sandbox.*bwrap: No permissions/);
    expect([findings.code, sandboxOf(findings)]).toMatchObject([
      0,
      { status: 'warning', detail: message },
    ]);
    const plan = await project.run(`${NOTE}; ${EDIT}`, '--validate', 'true', refused);
    expect(plan).toMatchObject({ code: 0, files: { changed: 3 }, stderr: message });
    const events = await project.events(plan.id);
    expect(events.filter(({ data }) => /no sandbox/.test(data.message))).toMatchObject([
      { type: 'NOTICE' },
    ]);
    expect((await project.run(EDIT, ...NO_SANDBOX, refused)).stderr).not.toContain('sandbox');
  });

  test('doctor says what to install, and when the sandbox is turned off', async () => {
    const project = new Project();
    const bare = { env: { PATH: project.scratch } };
    expect(sandboxOf(await project.json('doctor', bare)).hint).toContain('install bubblewrap');
    await project.agents('config', 'set', 'sandbox.mode', 'none');
    expect(sandboxOf(await project.json('doctor'))).toMatchObject({
      status: 'ok',
      detail: expect.stringMatching(/^off/),
    });
  });

  test('one that passes its trial and then cannot start runs nothing', async () => {
    const project = new Project();
    const script = 'case "$*" in *workspaces*) echo "bwrap: Cannot mount" >&2; exit 1;; esac';
    expect(await project.run(NOTE, withBwrap(project, script))).toMatchObject({
      code: 1,
      reason: expect.stringContaining('bwrap: Cannot mount'),
      next_step: expect.stringContaining('sandbox.mode'),
    });
    expect(project.ran).toEqual([]);
  });
});
