// Starts NATS servers and nodes on this machine's loopback, and keeps them until Ctrl-C.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';

import { AGENTS } from './case.js';
import { natsServers } from './nats-servers.js';

const USAGE = `Usage: npm run cluster -- [options]
  --nodes N    nodes to start; 3 unless set
  --slots N    attempts that each runs at once; one a core unless set
  --servers N  1, or 3 or 5 that keep copies of the streams; 1 unless set
  --port N     of the first server, and the others take the next ones; 4222 unless set
  --store DIR  keeps the plans for the next start; without it they are deleted at the end`;

const MAX_NODES = 100;
const MAX_PORT = 65_535;
/** One Ctrl-C comes twice: from the terminal, and from npm, which passes it on. */
const SAME_SIGNAL_MS = 500;

/** Each process has a group of its own, so that a Ctrl-C cannot end a server before the nodes. */
export class LocalCluster {
  #nodes = [];

  /** `hear` gets each line of a node's output, with the node's name. */
  constructor(servers, hear = () => undefined) {
    this.servers = servers;
    this.url = servers.map(({ url }) => url).join(',');
    this.hear = hear;
  }

  async startServers() {
    for (const server of this.servers) await server.start({ detached: true });
  }

  /** Resolves once the node listens. */
  addNode({ slots, cwd, env = process.env }) {
    const name = `node-${this.#nodes.length + 1}`;
    const args = [AGENTS, 'node', ...(slots ? ['--slots', String(slots)] : [])];
    const child = spawn(process.execPath, args, {
      cwd,
      env: { ...env, NATS_URL: this.url },
      stdio: ['ignore', 'pipe', 'pipe'],
      detached: true,
    });
    const ended = once(child, 'close').then(([code, signal]) => {
      if (code !== 0) this.hear(name, `It ended with ${signal ?? `exit code ${code}`}.`);
    });
    this.#nodes.push({ child, ended });
    return new Promise((resolve, reject) => {
      for (const input of [child.stdout, child.stderr]) {
        createInterface({ input }).on('line', (line) => {
          this.hear(name, line);
          if (line.includes(' listens at ')) resolve();
        });
      }
      ended.then(() => reject(new Error(`${name} ended before it could listen.`)), reject);
    });
  }

  /** At the first call the nodes drain, at the second they hand their jobs back, at the third they end. */
  signalNodes() {
    for (const { child } of this.#nodes) child.kill('SIGTERM');
  }

  /** A node needs a server to deliver its last results. */
  async stop() {
    this.signalNodes();
    await Promise.allSettled(this.#nodes.map(({ ended }) => ended));
    await Promise.all(this.servers.map((server) => server.stop('SIGTERM')));
  }
}

function refuse(cause) {
  console.error(`${cause}\n${USAGE}`);
  process.exit(2);
}

function readFlags() {
  const text = (fallback) => ({ type: 'string', ...(fallback && { default: fallback }) });
  const options = {
    ...{ nodes: text('3'), slots: text(), servers: text('1'), port: text('4222'), store: text() },
    help: { type: 'boolean', short: 'h' },
  };
  try {
    return parseArgs({ options }).values;
  } catch (error) {
    return refuse(error.message);
  }
}

function settingsFrom(flags) {
  const whole = (name, least, most = Infinity) => {
    const value = /^\d+$/.test(flags[name]) ? Number(flags[name]) : NaN;
    if (value >= least && value <= most) return value;
    const range = most < Infinity ? `from ${least} to ${most}` : `of at least ${least}`;
    return refuse(`--${name} takes a whole number ${range}, not "${flags[name]}".`);
  };
  if (!['1', '3', '5'].includes(flags.servers))
    refuse(`--servers takes 1, 3 or 5, not "${flags.servers}".`);
  if (flags.store === '') refuse('--store takes a folder.');
  const size = Number(flags.servers);
  return {
    nodes: whole('nodes', 0, MAX_NODES),
    slots: flags.slots === undefined ? undefined : whole('slots', 1),
    size,
    port: whole('port', 1, MAX_PORT + 1 - size),
    // npm runs its scripts in the package's folder.
    store: flags.store && resolve(process.env.INIT_CWD ?? '.', flags.store),
  };
}

async function checkPort(port) {
  const probe = createServer().listen(port, '127.0.0.1');
  await once(probe, 'listening').catch(({ code }) => {
    const state = code === 'EADDRINUSE' ? 'is taken' : `cannot be opened (${code})`;
    throw new Error(`Port ${port} ${state}. Choose another: npm run cluster -- --port N`);
  });
  await once(probe.close(), 'close');
}

/** Resolves at the first signal. Later ones go on to the nodes. */
function firstSignal(cluster) {
  let lastMs = null;
  return new Promise((resolve) => {
    const onSignal = () => {
      if (lastMs === null) resolve();
      else if (performance.now() - lastMs < SAME_SIGNAL_MS) return;
      else cluster.signalNodes();
      lastMs = performance.now();
    };
    for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, onSignal);
  });
}

async function serve({ nodes, slots, size, port, store }, folder) {
  for (let at = 0; at < size; at++) await checkPort(port + at);
  const servers = await natsServers({ folder, size, port }).catch(({ message }) => {
    throw new Error(`The store cannot be kept in ${folder}: ${message}`);
  });
  const cluster = new LocalCluster(servers, (name, line) => console.error(`[${name}] ${line}`));
  const signalled = firstSignal(cluster).then(() => 'signalled');
  try {
    await cluster.startServers();
    const listening = Promise.all(Array.from({ length: nodes }, () => cluster.addNode({ slots })));
    if ((await Promise.race([listening, signalled])) === 'signalled') return;
    const fate = store ? `are kept in ${store}` : 'are deleted with it, unless you give --store';
    console.error(`The cluster runs until Ctrl-C. Its plans ${fate}. In another shell:`);
    console.log(`export NATS_URL=${cluster.url}`);
    await signalled;
  } finally {
    await cluster.stop();
  }
  console.error('The cluster has stopped.');
}

async function main() {
  const flags = readFlags();
  if (flags.help) return console.log(USAGE);
  const settings = settingsFrom(flags);
  // A terminal or a pipe that has closed must not end this process before its children.
  for (const output of [process.stdout, process.stderr]) output.on('error', () => undefined);
  const folder = settings.store ?? mkdtempSync(join(tmpdir(), 'agents-cluster-'));
  try {
    await serve(settings, folder);
  } catch (error) {
    console.error(`The cluster cannot start. ${error.message}`);
    process.exitCode = 1;
  } finally {
    if (!settings.store) rmSync(folder, { recursive: true, force: true });
  }
}

if (process.argv[1] && realpathSync(process.argv[1]) === fileURLToPath(import.meta.url))
  await main();
