// Real guests. One image is built for a test file, and each project gets a link to it.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { stringify } from 'smol-toml';
import { afterAll, beforeAll, inject, onTestFinished } from 'vitest';

import { Fleet } from '#dist/actors/vm/fleet.js';
import { VmSeat } from '#dist/actors/vm/vm-seat.js';
import { vmSchema } from '#dist/domain/settings/vm.js';
import { createRuntime } from '#dist/index.js';
import { LocalVms } from '#dist/services/vm/local-vms.js';

export const hasQemu = !inject('missing').includes('vm');

/** The smallest guest, which costs the least to snapshot and to fill. */
export const SMALL = { accelerator: 'software', cores: 1, memory_mb: 192, space_mb: 64 };
export const BOOT_ID = 'cat /proc/sys/kernel/random/boot_id';
const BUILD_TIMEOUT_MS = 900_000;

const NEVER = new AbortController().signal;

/** Builds an image with `hello`, and boots the local user's VM once, so that most tests only restore. */
export function sharedImage() {
  const shared = { steps: [] };
  beforeAll(async () => {
    shared.home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'agents-vm-')));
    fs.writeFileSync(join(shared.home, 'config.toml'), stringify({ vm: SMALL }));
    const runtime = createRuntime({ home: shared.home, cwd: shared.home });
    const onProgress = (step) => shared.steps.push(step);
    shared.image = await runtime.vm
      .build({ packages: ['hello'], onProgress })
      .finally(runtime.close);
    const guests = new Guests(shared.home, process.env);
    shared.bootId = (await guests.run(BOOT_ID).finally(() => guests.fleet.close())).output;
  }, BUILD_TIMEOUT_MS);
  afterAll(() => fs.rmSync(shared.home, { recursive: true, force: true }));

  /** Gives a home the image, and with `booted` a copy of the local user's snapshot. */
  shared.lendTo = (home, { booted = true, ...vm } = {}) => {
    const at = (name) => [shared.home, home].map((one) => join(one, 'vm', name));
    fs.mkdirSync(join(home, 'vm'), { recursive: true });
    fs.symlinkSync(...at('images'));
    fs.copyFileSync(...at('image.json'));
    if (booted) execFileSync('cp', ['-a', ...at('users')]);
    fs.appendFileSync(join(home, 'config.toml'), `\n${stringify({ vm: { ...SMALL, ...vm } })}\n`);
  };
  return shared;
}

/** The VMs of a home, without a plan. Each user has one workspace. */
export class Guests {
  notices = [];

  constructor(home, env, credentials = {}) {
    this.home = home;
    this.credentials = credentials;
    const named = async () => vmSchema.parse({ credentials: this.credentials }).credentials;
    this.vms = new LocalVms({ folder: join(home, 'vm'), env, credentials: named });
    this.fleet = new Fleet(this.vms, this.notice, async () => vmSchema.parse(SMALL));
  }

  static of({ home, env }, credentials) {
    const guests = new Guests(home, env, credentials);
    onTestFinished(() => guests.fleet.close());
    return guests;
  }

  notice = (message) => this.notices.push(message);

  workspace(user = 'local') {
    const path = join(this.home, `workspace of ${user}`);
    fs.mkdirSync(path, { recursive: true });
    return path;
  }

  /** Claims the VM, runs one command, and releases it. */
  async run(script, options = {}) {
    const {
      user = 'local',
      network = false,
      signal = NEVER,
      timeoutSeconds,
      onOutput,
      ...vm
    } = options;
    const [path, settings] = [this.workspace(user), vmSchema.parse({ ...SMALL, ...vm })];
    const order = () => ({ user, network, settings });
    const seat = new VmSeat(async () => this.fleet, order, { path, view: path }, this.notice);
    let output = '';
    const hear = (data) => {
      output += data;
      onOutput?.(output);
    };
    const command = { script, readable: [], writable: [], signal, onOutput: hear };
    const exitCode = await seat.run(command, timeoutSeconds).finally(() => seat.release());
    return { exitCode, output };
  }

  stateOf(user = 'local') {
    return this.vms.list().find((one) => one.user === user);
  }

  /** A file of the user's snapshot. */
  snapshotFile(name, user = 'local') {
    const { id } = this.stateOf(user).snapshot;
    const users = join(this.home, 'vm/users');
    return fs
      .readdirSync(users)
      .map((space) => join(users, space, 'snapshots', id, name))
      .find(fs.existsSync);
  }
}

/** The processes that run a VM of this home: QEMU itself, and with `all` those around it. */
export function qemusOf(home, { all = true } = {}) {
  const isOurs = (pid) => {
    try {
      const words = fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0');
      const isQemu = (all ? words : words.slice(0, 1)).some((word) => word.includes('qemu-system'));
      return isQemu && words.some((word) => word.startsWith(`${home}/`));
    } catch {
      return false;
    }
  };
  return fs.readdirSync('/proc').map(Number).filter(Boolean).filter(isOurs);
}

export function killQemu(home) {
  for (const pid of qemusOf(home, { all: false })) process.kill(pid, 'SIGKILL');
}

/**
 * A server on this machine's loopback, which QEMU shows to a guest as its gateway. It resolves to a
 * command that connects to it, and ends when the server hangs up.
 */
export async function doorbell(onCall) {
  const server = createServer((socket) => onCall(socket.on('error', () => undefined)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `bash -c 'cat </dev/tcp/10.0.2.2/${server.address().port}'`;
}
