// One file, so that one image serves all that needs a real guest.
import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';

import { stringify } from 'smol-toml';
import { describe, expect, onTestFinished, test } from 'vitest';

import { ClusterProject, hasNats } from '../support/cluster.js';
import { EDIT, numbered, Project, until } from '../support/project.js';
import {
  addModel,
  call,
  calls,
  factsOf,
  inTurn,
  runModel,
  shell,
  write,
} from '../support/scripted.js';
import { ServedProject } from '../support/server.js';
import {
  BOOT_ID,
  doorbell,
  Guests,
  hasQemu,
  killQemu,
  qemusOf,
  sharedImage,
  SMALL,
} from '../support/vm.js';

const ALWAYS = { vm: { use: 'always' } };
const ONLINE = ['--set', 'vm.use=always', '--set', 'sandbox.network=true'];
const noticesOf = async (project, id) =>
  (await factsOf(project, id, 'NOTICE')).map(({ message }) => message);

function replaceQemu(project, script) {
  const qemu = join(project.scratch, 'tools/bin/qemu-system-x86_64');
  fs.mkdirSync(join(qemu, '..'), { recursive: true });
  fs.writeFileSync(qemu, `#!/bin/sh\n[ "$1" = --version ] && exec echo 1.0\n${script}`, {
    mode: 0o755,
  });
  project.env.PATH = `${join(qemu, '..')}:${project.env.PATH}`;
}

describe.runIf(hasQemu)('a real guest', { timeout: 600_000 }, () => {
  const shared = sharedImage();
  const withImage = (project, options) => (shared.lendTo(project.home, options), project);

  test('runs all the commands of an action that demands it, and their change is validated and applied', async () => {
    const inGuest = `test "$(uname -r)" = ${shared.image.kernel}`;
    const action = {
      action: { tier: 'vm' },
      execution: { memory_per_leaf_mb: 0 },
      scope: { select: `${inGuest} && echo looking >&2 && ls *.txt` },
      workspace: {
        setup: `${inGuest} && mkdir deps && grep -q CERTIFICATE /usr/lib/ssl/cert.pem && hello >deps/greeting`,
      },
      // Each leaf waits until the other is at work, in a workspace that it must not see.
      workers: [
        {
          run: `{ cat {original} deps/greeting; uname -r; ${BOOT_ID}; } >{file}; touch /root/{file}
            timeout 120 sh -c 'until [ -e /root/f0.txt ] && [ -e /root/f1.txt ]; do sleep 0.1; done' || exit
            test "$(grep -l Hello *.txt)" = {file} && test -z "$(ls /space)"`,
        },
      ],
      validations: [{ run: `${inGuest} && grep -q Hello {files}`, when: 'leaf', baseline: 'skip' }],
    };
    const files = {
      ...numbered(2),
      '.gitignore': 'deps\n',
      '.cleveragents/actions/apart.toml': stringify(action),
    };
    const project = withImage(new Project(files));
    const plan = await project.json('run', 'Greet', '--action', 'apart');

    expect(plan, plan.stderr).toMatchObject({ outcome: 'applied', files: { changed: 2 } });
    expect(plan.execution_metrics.validation_runs).toBeGreaterThan(0);
    expect(project.read('f1.txt')).toBe(
      `1\nHello, world!\n${shared.image.kernel}\n${shared.bootId}`,
    );
    expect(shared.bootId).not.toBe(fs.readFileSync('/proc/sys/kernel/random/boot_id', 'utf8'));
    expect((await noticesOf(project, plan.id)).join()).not.toContain('not the one');
    expect(shared.steps).toContain('Setting up hello');
    expect(qemusOf(project.home)).toEqual([]);
    expect((await project.agents('plan', 'explain', plan.id, 'f0.txt')).stdout).toContain(
      'command worker: vm. The action apart demands a VM.',
    );
    expect((await project.agents('vm', 'list')).stdout).toMatch(
      /^local +stopped +\w{12} .* \d+ MiB$/m,
    );
    expect((await project.agents('doctor')).stdout).toMatch(
      /ok +vm: Linux .* with hello, on QEMU .* software/,
    );
    expect((await project.agents('vm', 'reset')).stdout).toContain('will start afresh');
    expect(await project.runtime.vm.list()).toMatchObject([{ snapshot: null }]);
  });

  test('keeps a package and credentials over an idle stop, from a second user, and until they change', async () => {
    const project = withImage(new Project(null), { booted: false });
    Object.assign(project.env, { NPM: 'npm-secret', API: "it's secret" });
    project.write({
      '../key': 'first-deploy-key\n',
      '../gitconfig': '[user]\n',
      'tool/DEBIAN/control':
        'Package: tool\nVersion: 1\nArchitecture: all\nMaintainer: -\nDescription: -\n',
      'tool/usr/share/tool': 'installed\n',
    });
    const local = {
      deploy_keys: ['~/key'],
      git_config: '~/gitconfig',
      npm_token_env: 'NPM',
      npm_registry: 'https://npm.example.invalid/a',
      variables: ['API'],
    };
    const guests = Guests.of(project, { local });
    fs.chmodSync(project.path('tool/DEBIAN'), 0o755);
    execFileSync('dpkg-deb', [
      '-Zgzip',
      '-b',
      project.path('tool'),
      join(guests.workspace(), 'tool.deb'),
    ]);
    const installed = await guests.run(`dpkg -i tool.deb >/dev/null && ${BOOT_ID}`, {
      idle_minutes: 0.001,
    });
    expect(installed.exitCode, installed.output).toBe(0);
    await until(() => guests.stateOf().state === 'stopped');
    expect(qemusOf(project.home)).toEqual([]);

    const look = `exec 2>&-; ${BOOT_ID}; echo "$API"; cat /usr/share/tool /etc/gitconfig /run/credentials/key-* $NPM_CONFIG_GLOBALCONFIG </dev/null`;
    const { output } = await guests.run(look);
    expect(output).toContain(
      `${installed.output}it's secret\ninstalled\n[user]\nfirst-deploy-key\n`,
    );
    expect(output).toContain('//npm.example.invalid/a/:_authToken=npm-secret');
    expect((await guests.run(look, { user: 'ada' })).output).toMatch(/^[\w-]{36}\n\n$/);

    project.write({ '../key': 'another key\n' });
    const renewed = (await guests.run(look)).output;
    expect(renewed).toContain('installed\n[user]\nanother key\n');
    expect(renewed).not.toContain(installed.output);
    await guests.fleet.close();
    for (const name of ['memory', 'disk', '.', '../..'])
      expect(fs.statSync(guests.snapshotFile(name)).mode & 0o077).toBe(0);
    expect(fs.readFileSync(guests.snapshotFile('memory')).includes('first-deploy-key\n')).toBe(
      false,
    );
    expect(fs.readFileSync(guests.snapshotFile('disk')).includes('npm-secret')).toBe(false);
  });

  test('carries every kind of change both ways, and nothing into .git', async () => {
    const guests = Guests.of(withImage(new Project(null)));
    const at = (path) => join(guests.workspace(), path);
    const large = Buffer.alloc(700_000, 'abcdefg');
    for (const folder of ['.git', 'old/deep']) fs.mkdirSync(at(folder), { recursive: true });
    for (const [path, data] of Object.entries({
      large,
      'old/deep/a': 'a',
      'ü $(x)\n': '',
      '.git/HEAD': 'kept',
    }))
      fs.writeFileSync(at(path), data);
    fs.symlinkSync('large', at('link'));
    const first =
      await guests.run(String.raw`set -e; test ! -e .git; cat link link >twice; chmod +x twice
      mv old new; ln -s /etc old; rm link; mkdir link; (cd link; touch $(seq 150)); mkfifo pipe; echo raw >"$(printf 'b\377')"
      mkdir -p .git new/.GIT; echo lost | tee .git/HEAD >new/.GIT/config; sleep 1000 & exit 7`);

    expect(first).toEqual({ exitCode: 7, output: '' });
    expect(fs.readdirSync(at(''), 'latin1').sort()).toEqual([
      '.git',
      'b\xff',
      'large',
      'link',
      'new',
      'old',
      'twice',
      '\xc3\xbc $(x)\n',
    ]);
    expect(fs.readdirSync(at('link'))).toHaveLength(150);
    expect(fs.readFileSync(at('twice')).equals(Buffer.concat([large, large]))).toBe(true);
    expect([fs.statSync(at('twice')).mode & 0o100, fs.readlinkSync(at('old'))]).toEqual([
      0o100,
      '/etc',
    ]);
    expect([fs.readFileSync(at('.git/HEAD'), 'utf8'), fs.readdirSync(at('new'))]).toEqual([
      'kept',
      ['deep'],
    ]);

    fs.writeFileSync(at('new/deep/a'), 'b');
    fs.rmSync(at('old'));
    expect((await guests.run('test ! -e old && cat new/deep/a; printf c >new/deep/a')).output).toBe(
      'b',
    );
    expect(fs.readFileSync(at('new/deep/a'), 'utf8')).toBe('c');
    expect((await guests.run('sleep 1000', { timeoutSeconds: 0.05 })).exitCode).toBe(null);
  });

  test('says why a command could not start, and serves others beside it and after it', async () => {
    const guests = Guests.of(withImage(new Project(null)));
    const tooLong = `: ${'x'.repeat(200_000)}`;
    const scripts = [tooLong, 'echo $$', tooLong, 'exit 3'];
    const refused = { exitCode: 126, output: '/bin/sh: Argument list too long\n' };

    expect(await Promise.all(scripts.map((script) => guests.run(script)))).toEqual([
      refused,
      { exitCode: 0, output: '1\n' },
      refused,
      { exitCode: 3, output: '' },
    ]);
    expect(await guests.run(BOOT_ID)).toEqual({ exitCode: 0, output: shared.bootId });
    expect(guests.notices).toEqual([]);
  });

  test('serves an agent that has not earned trust, who sees one workspace and no credential', async () => {
    const project = withImage(new Project(numbered(1)));
    const script = inTurn(
      calls(
        write('f0.txt', 'one\n'),
        shell(`cat f0.txt; ${BOOT_ID} >>f0.txt; nowhere`),
        call('file_read', { path: 'f0.txt' }),
      ),
    );
    const server = await addModel(project, script);
    const plan = await runModel(project);

    expect(project.read('f0.txt')).toBe(`one\n${shared.bootId}`);
    expect(server.requests.at(-1).text).toMatch(
      /one\n.*nowhere: not found[^]*agents vm build hello PACKAGE/,
    );
    expect(server.requests.at(-1).last.text).toContain(shared.bootId.trim());
    expect((await project.runtime.plans.explain(plan.id, 'f0.txt')).tiers).toContainEqual(
      expect.objectContaining({
        subject: 'shell_exec',
        tier: 'vm',
        reason: expect.stringContaining('At SUGGEST'),
      }),
    );
    const [{ snapshot, pid }] = await project.runtime.vm.list();
    expect((await factsOf(project, plan.id, 'AGENT_CHECKPOINTED')).at(-1).vm_snapshot).toBe(
      snapshot.id,
    );

    // The leaf has released it, so another process can have it stopped.
    expect(pid).toBe(process.pid);
    expect(await project.agents('vm', 'stop')).toMatchObject({
      stdout: 'The VM of local is stopped.\n',
      stderr: expect.stringContaining(`for process ${pid} to let go`),
    });
    expect(qemusOf(project.home)).toEqual([]);
  });

  test('has no network unless it is allowed, and a plan that wants otherwise takes its turn', async () => {
    const project = withImage(new Project(null));
    const guests = Guests.of(project);
    let rings = 0;
    const ring = await doorbell((socket) => socket.end(`ring ${++rings}`));
    const online = await guests.run(`${BOOT_ID}; ${ring}`, { network: true });
    expect(online).toEqual({ exitCode: 0, output: `${shared.bootId}ring 1` });

    const stop = new AbortController();
    onTestFinished(() => stop.abort());
    let said = '';
    // The guest is root, and can bring its own card up.
    const script = `${ring}; /run/busybox ip link set eth0 up; timeout 1 ${ring}; echo tried; sleep 1000`;
    const offline = guests.run(script, { signal: stop.signal, onOutput: (all) => (said = all) });
    await until(() => said.endsWith('\ntried\n'));
    expect(said).toContain('Network is unreachable');
    await expect(guests.run(ring, { network: true, wait_seconds: 0.05 })).rejects.toThrow(
      'not to be had within',
    );
    await expect(Guests.of(project).run(':', { wait_seconds: 0.5 })).rejects.toThrow(
      'not to be had within',
    );
    stop.abort();
    expect([(await offline).exitCode, rings]).toEqual([null, 1]);
  });

  test('gets what file tools write, and is released when its leaf is cancelled in a command', async () => {
    const project = withImage(new Project(numbered(1)));
    let hasRung = false;
    const ring = await doorbell(() => (hasRung = true));
    await addModel(project, inTurn(calls(write('f0.txt'), shell(`grep edited f0.txt && ${ring}`))));
    const running = runModel(project, { ...ALWAYS, sandbox: { network: true } });
    await until(() => hasRung);
    const { plans, vm } = project.runtime;
    const [{ id }] = await plans.list();
    await plans.cancel(id);

    expect(await running).toMatchObject({ outcome: 'cancelled' });
    expect(await factsOf(project, id, 'TIER_CHOSEN')).toContainEqual(
      expect.objectContaining({ subject: 'file_write', tier: 'vm' }),
    );
    expect([(await vm.stop()).state, qemusOf(project.home)]).toEqual(['stopped', []]);
  });

  test('is restored when QEMU is killed in a command, which runs again if it could reach nothing', async () => {
    const project = withImage(new Project(null));
    const guests = Guests.of(project);
    const script = `test -e second || { echo started; sleep 1000; }; ${BOOT_ID}`;
    const onOutput = (all) => {
      if (all !== 'started\n') return;
      fs.writeFileSync(join(guests.workspace(), 'second'), '');
      killQemu(project.home);
    };
    const { exitCode, output } = await guests.run(script, { onOutput });

    expect([exitCode, output.endsWith(shared.bootId)]).toEqual([0, true]);
    expect(guests.notices).toEqual([expect.stringMatching(/QEMU was killed.*run again/)]);
    await guests.fleet.close();
    expect(qemusOf(project.home)).toEqual([]);
  });

  test('leaves no process when QEMU or its host is killed, and the plan resumes', async () => {
    const project = withImage(new Project(numbered(1)));
    const answers = [() => killQemu(project.home), () => host.child.kill('SIGKILL')];
    const ring = await doorbell((socket) => answers.shift()(socket));

    // The step's work has to outlast both.
    const before = ['--before', 'touch /root/tool'];
    const plan = await project.run(
      `{ test ! -e /root/tool || ${ring}; } && ${EDIT}`,
      ...ONLINE,
      ...before,
    );
    expect(plan).toMatchObject({ code: 1, reason_code: 'worker_blocked', files: { failed: 0 } });
    expect(plan.reason).toContain('QEMU was killed');
    expect(qemusOf(project.home)).toEqual([]);

    const host = project.start('plan', 'resume', plan.id, { env: {} });
    await host.done;
    await until(() => qemusOf(project.home).length === 0);
    expect(answers).toEqual([]);

    // Like a reset, but without the cold boot.
    execFileSync('cp', ['-a', join(shared.home, 'vm/users'), join(project.home, 'vm')]);
    expect(await project.runtime.plans.resume(plan.id)).toMatchObject({ outcome: 'applied' });
    expect((await noticesOf(project, plan.id)).join()).toContain('not the one that steps.before');
  });

  test('boots from its disk if the memory of its snapshot is damaged, and afresh if the disk is', async () => {
    const project = withImage(new Project(null));
    const guests = Guests.of(project);
    const overwrite = (name, position, length) => {
      const file = fs.openSync(guests.snapshotFile(name), 'r+');
      fs.writeSync(file, Buffer.alloc(length, 0xa5), 0, length, position);
      fs.closeSync(file);
    };
    await guests.run('echo kept >/root/note');
    await guests.vms.vacate('local', { erase: false });
    overwrite('memory', 20_000_000, 8);
    const { output } = await guests.run(`cat /root/note; ${BOOT_ID}`);
    expect([output.slice(0, 5), output.endsWith(shared.bootId)]).toEqual(['kept\n', false]);
    expect(guests.notices.at(-1)).toContain('so the VM boots from its disk');

    await guests.vms.vacate('local', { erase: false });
    overwrite('disk', 0, 8192);
    expect(await guests.run('test ! -e /root/note')).toEqual({ exitCode: 0, output: '' });
    expect(guests.notices.at(-1)).toContain('The disk of the snapshot is damaged');
    await guests.fleet.close();
    expect(qemusOf(project.home)).toEqual([]);
  });

  test('says so when its disk is full, and grows when it is given more', async () => {
    const project = withImage(new Project(numbered(1)));
    const fill = 'fallocate -l 1G /root/junk';
    const { plans } = project.runtime;
    const full = await plans.run('Fill', {
      settings: { ...ALWAYS, workers: [{ run: `rm {file}; ${fill}` }] },
    });
    expect((await project.leaves(full.id))['f0.txt'].error).toContain('exit code 1');
    const [{ failure }] = await factsOf(project, full.id, 'ATTEMPT_FAILED');
    expect(failure.excerpt).toContain('The VM is out of space.');

    // Far more than the first plan's workspace has left free.
    project.commit({ 'f0.txt': 'x'.repeat(16_000_000) });
    const next = await plans.run('Edit', { settings: { ...ALWAYS, workers: [{ run: EDIT }] } });
    expect(next).toMatchObject({
      reason_code: 'worker_blocked',
      reason: expect.stringContaining('disk of the VM is full'),
    });
    expect(await plans.resume(next.id, { settings: { vm: { space_mb: 256 } } })).toMatchObject({
      outcome: 'applied',
    });
    await project.runtime.close();
    expect(qemusOf(project.home)).toEqual([]);
  });

  test('stays ready in the warm pool of a server, whose callers each get their own', async () => {
    const project = withImage(new ServedProject(numbered(1)), { idle_minutes: 0, use: 'always' });
    project.env.VM_WARM_POOL_SIZE = '1';
    await project.serve();
    const states = async () =>
      Object.fromEntries((await project.runtime.vm.list()).map((one) => [one.user, one]));
    await until(() => qemusOf(project.home, { all: false }).length === 1);
    // Or each pause in the plan would cost a snapshot.
    await project.runtime.config.set('vm.idle_minutes', '15');

    const env = {
      CLEVERAGENTS_SERVER: project.url,
      CLEVERAGENTS_TOKEN: await project.tokenFor('ada', 'commands', 'paths'),
    };
    const remote = Object.assign(Object.create(project), { env: { ...project.env, ...env } });
    expect((await remote.run(EDIT, '--set', 'vm.use=auto')).error.message).toContain(
      'lower vm.use',
    );
    expect((await states()).local.state).toBe('running');
    expect(await remote.run(`${BOOT_ID} >{file}`)).toMatchObject({ outcome: 'applied' });
    expect(project.read('f0.txt')).not.toBe(shared.bootId);
    await until(async () => (await states()).local.state === 'stopped');
    expect((await states()).ada.state).toBe('running');
    await project.stop();
    expect(qemusOf(project.home)).toEqual([]);
  });

  test.runIf(hasNats)('runs on the node that has the image, though the host has none', async () => {
    const project = await ClusterProject.open(numbered(1));
    shared.lendTo(join(project.nodes[0].folder, 'home'));
    await addModel(project, inTurn(calls(shell(`${BOOT_ID} >f0.txt`))));
    const plan = await runModel(project, { vm: SMALL });

    expect(plan).toMatchObject({ outcome: 'applied' });
    expect(project.read('f0.txt')).toBe(shared.bootId);
  });

  test('is no longer tried after three failures in a row, while file tools go on without it', async () => {
    const project = withImage(new Project(numbered(1)), { booted: false });
    replaceQemu(project, 'echo broken >&2; exit 1');
    await addModel(project, inTurn(calls(write('f0.txt'), write('f0.txt', 'again\n'))));
    const plan = await runModel(project, ALWAYS);
    expect(plan).toMatchObject({ outcome: 'applied' });
    expect((await noticesOf(project, plan.id)).filter((one) => one.includes('VM'))).toEqual([
      expect.stringMatching(/^File tools run in-process.*QEMU failed \(broken\)/),
    ]);

    const reasons = [];
    for (let tries = 0; tries < 2; tries++)
      reasons.push(
        (
          await project.runtime.plans.run('Edit', {
            settings: { ...ALWAYS, workers: [{ run: EDIT }] },
          })
        ).reason,
      );
    expect(reasons).toEqual([
      expect.stringMatching(/^The VM was lost/),
      expect.stringContaining('3 times in a row'),
    ]);
    expect(project.read('f0.txt')).toBe('again\n');
  });

  test('gets KVM only if a guest came up on it, which is tried once', async () => {
    const project = withImage(new Project(null), { accelerator: 'auto', booted: false });
    const hasDevice = spawnSync('sh', ['-c', 'test -r /dev/kvm -a -w /dev/kvm']).status === 0;
    const hasKvmWith = async (script) => {
      replaceQemu(project, script);
      const findings = await project.newRuntime().doctor();
      return findings.find(({ name }) => name === 'vm').detail.includes('with KVM');
    };
    expect(await hasKvmWith("echo 'guest: started'")).toBe(hasDevice);
    expect(await hasKvmWith('exit 1')).toBe(hasDevice);
    fs.rmSync(join(project.home, 'vm/kvm'), { force: true });
    expect(await hasKvmWith('exit 1')).toBe(false);
  });
});
