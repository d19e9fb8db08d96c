// Starts nats-server on this machine's loopback, for `npm run cluster`, the tests and the benchmark.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';

/** Debian puts it in /usr/sbin, which is not on every user's PATH. */
const PATH = `${process.env.PATH}:/usr/sbin`;
const PROGRAM = process.env.NATS_SERVER ?? 'nats-server';

export class NatsServer {
  #child;

  /** `config` is more of its configuration file. */
  constructor({ folder, name = 'server', port, config = '' }) {
    mkdirSync(folder, { recursive: true });
    this.name = name;
    this.port = port;
    this.url = `nats://127.0.0.1:${port}`;
    this.file = join(folder, `${name}.conf`);
    const store = JSON.stringify(join(folder, name));
    const own = `server_name: ${name}\nlisten: 127.0.0.1:${port}\njetstream { store_dir: ${store} }`;
    writeFileSync(this.file, `${own}\n${config}\n`);
  }

  /** Resolves once it takes clients. It may be started again, on the same port and store. */
  async start({ detached = false } = {}) {
    const child = spawn(PROGRAM, ['--config', this.file], {
      env: { PATH },
      stdio: ['ignore', 'ignore', 'pipe'],
      detached,
    });
    this.#child = child;
    this.log = '';
    await new Promise((resolve, reject) => {
      child.stderr.setEncoding('utf8').on('data', (text) => {
        this.log = (this.log + text).slice(-100_000);
        if (this.log.includes('Server is ready')) resolve();
      });
      child.on('error', ({ message }) =>
        reject(new Error(`${message}. Install it: sudo apt-get install nats-server`)),
      );
      child.on('close', () => reject(new Error(`nats-server ended:\n${this.log}`)));
    });
    return this;
  }

  async stop(signal = 'SIGKILL') {
    if (this.#child?.kill(signal)) await once(this.#child, 'close');
  }
}

/**
 * One server, or a cluster of several, with their stores in `folder`. They are not started. Ports
 * are free ones, unless `port` gives that of the first.
 */
export async function natsServers({ folder, size = 1, port, config = '' }) {
  const ports = await freePorts(2 * size);
  const routes = ports.slice(size).map((route) => `nats://127.0.0.1:${route}`);
  return routes.map((route, at) => {
    const cluster = `cluster { name: agents, listen: ${route.slice(7)}, routes: [${routes}] }`;
    return new NatsServer({
      folder,
      name: `server-${at + 1}`,
      port: port ? port + at : ports[at],
      config: size > 1 ? `${cluster}\n${config}` : config,
    });
  });
}

/**
 * They lie below the ports that the system hands to outgoing connections, one of which could
 * otherwise take a server's port while that is down.
 */
async function freePorts(amount) {
  const held = [];
  while (held.length < amount) {
    const probe = createServer().listen(10_000 + Math.floor(Math.random() * 20_000), '127.0.0.1');
    await once(probe, 'listening').then(
      () => held.push(probe),
      () => null,
    );
  }
  const ports = held.map((probe) => probe.address().port);
  await Promise.all(held.map((probe) => once(probe.close(), 'close')));
  return ports;
}
