// Times a cold boot, a restore and a command of a VM, under software emulation: node bench/vm.js
// It builds an image in a folder of its own, and exits 1 if a ratio is under its floor.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { vmSchema } from '#dist/domain/settings/vm.js';
import { LocalVms } from '#dist/services/vm/local-vms.js';

const [ROUNDS, COMMANDS, FILES] = [5, 20, 2000];
/** A plan's commands have a model's turn, or at least a capture, between them. */
const PAUSE_MS = 100;
const FLOORS = { restore: 8, command: 20 };

const folder = mkdtempSync(join(tmpdir(), 'agents-bench-'));
const vms = new LocalVms({ folder, env: process.env, credentials: async () => ({}) });
const settings = vmSchema.parse({ accelerator: 'software' });
const { signal } = new AbortController();
const times = new Map();

async function timed(name, work) {
  const startMs = performance.now();
  await work();
  times.set(name, [...(times.get(name) ?? []), performance.now() - startMs]);
}

const median = (name) => times.get(name).toSorted((a, b) => a - b)[times.get(name).length >> 1];

function workspaceOf(files) {
  const path = join(folder, `workspace-${files}`);
  for (let n = 0; n < files; n++) {
    mkdirSync(join(path, `p${n % 50}`), { recursive: true });
    writeFileSync(join(path, `p${n % 50}`, `f${n}.txt`), 'x'.repeat(2000));
  }
  return { path, view: path };
}

async function execute(workspace, script) {
  const command = {
    script,
    readable: [],
    writable: [],
    onOutput: (data) => console.error(`${data}`),
  };
  if ((await workspace.execute(command)) !== 0) throw new Error(`\`${script}\` failed.`);
}

async function edit(workspace) {
  await workspace.send();
  await execute(workspace, 'echo >> p0/f0.txt');
  await workspace.fetch([]);
}

async function inBerth(spec, work) {
  const berth = await vms.occupy(spec, signal, console.error);
  await work(berth).finally(() => berth.leave());
}

try {
  await timed('building the image', () =>
    vms.build({ packages: [], settings, signal, onProgress() {} }),
  );
  const spec = await vms.specOf({ user: 'bench', settings, network: false });
  const [small, large] = [workspaceOf(10), workspaceOf(FILES)];
  for (let round = 0; round < ROUNDS; round++) {
    await vms.vacate('bench', { erase: true });
    await inBerth(spec, async (berth) => {
      await timed('a cold boot', () => berth.boot(signal));
      await berth.inject();
      await timed('a snapshot', () => berth.snapshot());
    });
    await inBerth(spec, async (berth) => {
      await timed('a restore', () => berth.restore(signal));
      const [few, many] = [small, large].map((one) => berth.workspace(one));
      await timed('the first edit after it, of 10 files', () => edit(few));
      for (let n = 0; n < COMMANDS; n++) {
        await sleep(PAUSE_MS);
        await timed('a command', () => execute(few, ':'));
        await timed('a second one, straight after it', () => execute(few, ':'));
      }
      await timed('an edit, with both ways of 10 files', () => edit(few));
      await timed(`sending ${FILES} files`, () => many.send());
      await timed(`an edit, with both ways of ${FILES} files`, () => edit(many));
    });
  }

  console.log(await vms.describe(settings));
  for (const name of times.keys())
    console.log(`${median(name).toFixed(1).padStart(9)} ms  ${name}`);
  for (const [name, slower] of [
    ['restore', 'a cold boot'],
    ['command', 'a restore'],
  ]) {
    const ratio = median(slower) / median(`a ${name}`);
    console.log(
      `A ${name} is ${ratio.toFixed(1)} times faster than ${slower} (floor: ${FLOORS[name]}).`,
    );
    if (ratio < FLOORS[name]) process.exitCode = 1;
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
