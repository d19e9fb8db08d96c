// Times a cold boot, a restore and a command of a VM, under software emulation: node bench/vm.js
// Commands run back to back. It builds an image in a folder of its own, and exits 1 if a ratio is under its floor.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { Fleet } from '#dist/actors/vm/fleet.js';
import { VmSeat } from '#dist/actors/vm/vm-seat.js';
import { vmSchema } from '#dist/domain/settings/vm.js';
import { LocalVms } from '#dist/services/vm/local-vms.js';

const [ROUNDS, COMMANDS, FILES] = [15, 20, 2000];
const [BARE, WHOLE] = ['an empty command alone', 'an empty command of a plan, with both ways'];
/** What has to be so many times faster than what. Copying grows with the workspace, and has no floor. */
const FLOORS = [
  ['a restore', 8, 'a cold boot'],
  [BARE, 20, 'a restore'],
  [WHOLE, null, 'a restore'],
];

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

async function succeed(run, script) {
  const onOutput = (data) => console.error(`${data}`);
  if ((await run({ script, readable: [], writable: [], signal, onOutput })) !== 0)
    throw new Error(`\`${script}\` failed.`);
}

/** By the way that a plan takes: what differs is sent, the command runs, and its changes are fetched. */
async function timeSeats(order, workspaces) {
  const fleet = new Fleet(vms, console.error, async () => settings);
  const seats = workspaces.map(
    (one) =>
      new VmSeat(
        async () => fleet,
        () => order,
        one,
        console.error,
      ),
  );
  const [few, many] = seats.map(
    (seat) => (script) => succeed((command) => seat.run(command), script),
  );
  const edit = 'echo >> p0/f0.txt';
  try {
    await timed('a restore and a first edit, of 10 files', () => few(edit));
    for (let n = 0; n < COMMANDS; n++) await timed(WHOLE, () => few(':'));
    await timed('an edit, with both ways of 10 files', () => few(edit));
    await timed(`sending ${FILES} files`, () => seats[1].catchUp(signal));
    await timed(`an edit, with both ways of ${FILES} files`, () => many(edit));
  } finally {
    for (const seat of seats) seat.release();
    await fleet.close();
  }
}

async function inBerth(spec, work) {
  const berth = await vms.occupy(spec, signal, console.error);
  await work(berth).finally(() => berth.leave());
}

try {
  await timed('building the image', () =>
    vms.build({ packages: [], settings, signal, onProgress() {} }),
  );
  const order = { user: 'bench', settings, network: false };
  const spec = await vms.specOf(order);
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
      const workspace = berth.workspace(small);
      await workspace.send();
      for (let n = 0; n < COMMANDS; n++) await timed(BARE, () => succeed(workspace.execute, ':'));
    });
    await timeSeats(order, [small, large]);
  }

  console.log(await vms.describe(settings));
  for (const name of times.keys())
    console.log(`${median(name).toFixed(1).padStart(9)} ms  ${name}`);
  for (const [name, floor, slower] of FLOORS) {
    const ratio = median(slower) / median(name);
    console.log(
      `${ratio.toFixed(1)} times faster than ${slower} (floor: ${floor ?? 'none'}): ${name}`,
    );
    if (floor !== null && ratio < floor) process.exitCode = 1;
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
