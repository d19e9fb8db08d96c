import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';

import fc from 'fast-check';
import { describe, expect, inject, onTestFinished, test } from 'vitest';

import { sandboxSchema } from '#dist/domain/settings/sandbox.js';
import { Git } from '#dist/services/git/git.js';
import { findProgram } from '#dist/services/machine/paths.js';
import { localSandbox } from '#dist/services/sandbox/local-sandbox.js';
import { localShell } from '#dist/services/shell/local-shell.js';
import { MarkedOutput } from '#dist/services/shell/marked-output.js';
import { Stages } from '#dist/services/shell/stages.js';

import { plant } from '../support/decoys.js';
import { scratchFolder, until } from '../support/project.js';

/** Commands of one stage share this file, and those without a stage do not. */
const WHICH_STAGE = 'readlink /proc/self/fd/1';

/** A place that has run its first command, so that the next is the first in a stage. */
async function placeWith({ inHome = {}, bwrap, ...settings } = {}) {
  const [root, home, path, programs] = Array.from({ length: 4 }, scratchFolder);
  plant(home, { 'tools/deep/one': 'old', ...inHome });
  if (bwrap) {
    plant(programs, {
      bwrap: `#!/bin/sh\n${bwrap}\nexec ${findProgram('bwrap', process.env)} "$@"`,
    });
  }
  execFileSync('git', ['init', '--quiet', root]);
  const env = { PATH: `${programs}:${process.env.PATH}`, HOME: home, LANG: 'C' };
  const enclosure = await localSandbox(scratchFolder(), env).open(
    { root, git: new Git(root, env) },
    sandboxSchema.parse({ read: ['~/tools/deep'], ...settings }),
  );
  const stages = new Stages();
  onTestFinished(() => stages.clear());
  const run = (line, { variables, ...job } = {}) =>
    localShell.runLine(line, {
      place: { path, env, launcher: [], enclosure, stages, variables },
      signal: new AbortController().signal,
      ...job,
    });
  const output = async (line, job) => (await run(line, job)).output;
  await run(':');
  return { run, output, stages, home, path, which: (job) => output(WHICH_STAGE, job) };
}

describe.skipIf(inject('missing').includes('sandbox'))('commands in a stage', () => {
  test('share it until it is cleared, and only with their own kind', async () => {
    const { run, which, stages } = await placeWith();
    const first = await which();
    await run('touch /var/tmp/a /dev/shm/a; ls ~ /tmp; exit 3');
    expect(await which()).toBe(first);
    const yielding = [await which({ yields: true }), await which({ yields: true })];
    expect(new Set([first, ...yielding, await which()]).size).toBe(3);
    await stages.clear();
    expect(await which()).not.toBe(first);
  });

  test('find the sandbox that they would without it', async () => {
    const { output, stages } = await placeWith();
    const look = `echo $$ $0 $# /proc/[0-9]*; pwd; id; nice; env | grep -v ^SHLVL= | sort
      grep -E '^(Cap|NoNewPrivs|SigIgn|SigBlk)' /proc/self/status; ls -A / ~ /tmp /dev /proc/self/fd
      cut -d' ' -f5,6 /proc/self/mountinfo | sort -u; readlink /proc/self/fd/0; git config --system -l`;
    const job = { yields: true, variables: { ODD: `'a\n"$b" é`, LANG: undefined } };

    const [direct, staged] = [await output(look, job), await output(look, job)];
    // Without a stage, this is a folder of /dev.
    expect(staged.replace(/^\/dev\/shm .*\n/m, '')).toBe(direct);
    expect(await output('echo "$ODD$LANG"', { yields: true })).toBe('C\n');
    await stages.clear();
  });

  const listen = `node -e 'const server = net.createServer((socket) => socket.end()).listen(4000,
    () => net.connect(4000, "127.0.0.1").resume().on("close", () => server.close()))'`;
  test.each([
    ['a file in /tmp', 'touch /tmp/left', '[ -e /tmp/left ]'],
    ['a file in /var/tmp', 'touch /var/tmp/left', '[ -e /var/tmp/left ]'],
    ['a file in /dev', 'touch /dev/left', '[ -e /dev/left ]'],
    ['shared memory', 'touch /dev/shm/left', '[ -e /dev/shm/left ]'],
    ['a file at home', 'touch ~/left', '[ -e ~/left ]'],
    [
      'a file beside a mount, under an old time',
      'touch -r ~/tools /dev/shm/old; touch ~/tools/left; touch -r /dev/shm/old ~/tools',
      '[ -e ~/tools/left ]',
    ],
    ['a renamed folder', 'mv ~/tools ~/moved', '[ ! -e ~/tools/deep/one ]'],
    ['a mode', 'chmod 777 ~', '[ $(stat -c %a ~) = 777 ]'],
    ['a message queue', 'ipcmk -Q', '[ $(wc -l < /proc/sysvipc/msg) != 1 ]'],
    ['a port in TIME_WAIT', listen, 'grep -i :0FA0 /proc/net/tcp*'],
    ['a daemon', 'setsid sleep 300 >/dev/null 2>&1 & sleep 0.1', 'grep -q slee[p] /proc/*/comm'],
    [
      'an output that does not block',
      'dd oflag=nonblock count=0 2>/dev/null',
      'grep -E "^flags:.*4...$" /proc/self/fdinfo/1',
    ],
  ])('do not hand on %s', async (_, leave, isThere) => {
    const { run } = await placeWith();
    expect(await run(`${leave}; ${isThere}`)).toMatchObject({ exitCode: 0 });
    expect(await run(isThere)).toMatchObject({ exitCode: 1 });
  });

  test('see a file that was replaced outside, and no secret that was', async () => {
    const inHome = { single: 'old', 'tools/deep/.env': 'decoy' };
    const { output, home } = await placeWith({ inHome, read: ['~/single', '~/tools/deep'] });
    const replace = (name, text) => {
      fs.writeFileSync(join(home, 'next'), text);
      fs.renameSync(join(home, 'next'), join(home, name));
    };
    const look = () => output('cat ~/single ~/tools/deep/.env');
    expect(await look()).toBe('old');
    replace('tools/deep/.env', 'decoy');
    expect(await look()).toBe('old');
    replace('single', 'new');
    expect(await look()).toBe('new');
  });

  test('go on when a secret or a cache is deleted outside, and make neither anew', async () => {
    const inHome = { 'tools/deep/.env': 'secret', 'tools/deep/.ssh/key': '', 'kept/.npmrc': '' };
    const { run, home } = await placeWith({ inHome, cache: ['~/kept', '~/gone'] });
    const paths = ['tools/deep/.env', 'tools/deep/.ssh', 'kept/.npmrc', 'gone'];
    for (const path of paths) fs.rmSync(join(home, path), { recursive: true });
    expect(await run('cat ~/tools/deep/one')).toMatchObject({ exitCode: 0, output: 'old' });
    expect(paths.filter((path) => fs.existsSync(join(home, path)))).toEqual([]);
    plant(home, { 'tools/deep/.env': 'secret' });
    expect((await run('cat ~/tools/deep/.env')).output).toBe('');
  });

  test('go on sharing it where they have this machine’s network', async () => {
    const { run, which } = await placeWith({ network: true });
    const first = await which();
    await run(`node -e 'const server = net.createServer().listen(0, "127.0.0.1",
      () => net.connect(server.address().port, "127.0.0.1", process.exit))'`);
    expect(await which()).toBe(first);
  });

  test.each([
    ['exit 42', 42, ''],
    ['printf a; printf b >/dev/stderr; kill -USR1 $$', 138, 'ab'],
    ['echo a; kill 0', 143, 'a\n'],
    ['echo "', 2, expect.stringMatching(/syntax error|unexpected/i)],
    ['cat; seq 20000 | tail -c 6', 0, '20000\n'],
    [
      `(trap 'sleep 0.1; echo tidied; exit' TERM; touch up; sleep 300 & wait) &
      until [ -e up ]; do sleep 0.01; done; exit 5`,
      5,
      'tidied\n',
    ],
  ])('end as any other: %s', async (line, exitCode, output) => {
    const { run } = await placeWith();
    expect(await run(line)).toMatchObject({ exitCode, output });
    expect(await run('echo next')).toMatchObject({ exitCode: 0, output: 'next\n' });
  });

  test('get their grace when they are stopped, and do not start once they are', async () => {
    const { run, path } = await placeWith();
    const stop = new AbortController();
    const child = `trap 'sleep 0.1; echo tidied; exit' TERM; touch up; sleep 300 & wait`;
    const running = run(`(${child}) & wait`, { signal: stop.signal });
    await until(() => fs.existsSync(join(path, 'up')));
    stop.abort();
    expect(await running).toMatchObject({ exitCode: null, output: 'tidied\n' });

    const other = await placeWith();
    await other.run(':');
    expect(await other.run('touch ran', { signal: stop.signal })).toMatchObject({ exitCode: null });
    expect(fs.readdirSync(other.path)).toEqual([]);
  });

  test('have a stage each when they run side by side, and keep none that was cleared meanwhile', async () => {
    const { output, which, stages, path } = await placeWith();
    const wait = (name) =>
      output(`touch ${name}; until [ -e gate ]; do sleep 0.01; done; ${WHICH_STAGE}`);
    const running = [wait('a'), wait('b')];
    await until(() => fs.readdirSync(path).length === 2);
    await stages.clear();
    fs.writeFileSync(join(path, 'gate'), '');
    expect(new Set([...(await Promise.all(running)), await which()]).size).toBe(3);
  });

  test('are refused with a zero byte, as any other', async () => {
    const { run } = await placeWith();
    await expect(run('ec\0ho')).rejects.toThrow('null bytes');
  });

  test.each([
    ['allows no sandbox inside another', '*--as-pid-1*'],
    ['cannot start the stage', '*--info-fd*--chdir\\ /[!u]*'],
  ])('run without it where the system %s', async (_, pattern) => {
    const { which } = await placeWith({ bwrap: `case "$*" in ${pattern}) exit 1;; esac` });
    const pipes = [await which(), await which()];
    expect(pipes).toEqual([expect.stringMatching(/^pipe/), expect.stringMatching(/^pipe/)]);
    expect(pipes[0]).not.toBe(pipes[1]);
  });
});

test('a marked output is whole and ends at its marker, however it arrives', () => {
  const cuts = fc.array(fc.nat(40), { maxLength: 6 });
  const property = fc.property(fc.string({ unit: 'grapheme' }), cuts, (text, list) => {
    const whole = Buffer.from(`${text}<marker>042`);
    const passed = [];
    const output = new MarkedOutput('<marker>', (data) => passed.push(data));
    const starts = [...new Set([0, ...list])]
      .filter((at) => at < whole.length)
      .sort((a, b) => a - b);
    const codes = starts.map((at, index) => output.add(whole.subarray(at, starts[index + 1])));
    output.flush();
    expect([Buffer.concat(passed).toString(), codes.pop()]).toEqual([text, 42]);
    expect(codes.filter((code) => code !== undefined)).toEqual([]);
  });
  fc.assert(property, { seed: 1 });
});
