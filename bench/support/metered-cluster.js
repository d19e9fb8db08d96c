import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

import { connect } from 'nats';

import { subjects } from '#dist/domain/cluster/subjects.js';
import { BUCKETS, STREAMS } from '#dist/services/nats/streams.js';

import { AGENTS } from '../../examples/case.js';
import { LocalCluster } from '../../examples/cluster.js';
import { natsServers } from '../../examples/nats-servers.js';
import { cpuOf } from './cpu.js';

const HOST_USAGE = new URL('host-usage.js', import.meta.url).href;
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];

export const minus = (a, b) =>
  Object.fromEntries(Object.keys(a).map((key) => [key, a[key] - b[key]]));

/** A new server and its nodes, each with a home of its own. It is read at its monitoring port. */
export class MeteredCluster extends LocalCluster {
  /** Resolves to the result of `work`, once the cluster has stopped. */
  static async during(bench, { nodes, slots }, work) {
    const folder = bench.newHome();
    const pidFile = join(folder, 'pid');
    // With -1, the server picks a free port.
    const config = `http: "127.0.0.1:-1"\npid_file: ${JSON.stringify(pidFile)}`;
    const cluster = new MeteredCluster(await natsServers({ folder, config }));
    Object.assign(cluster, { bench, pidFile });
    // The terminal's signals do not reach its processes.
    const leave = (signal) => cluster.stop().then(() => process.kill(process.pid, signal));
    for (const signal of SIGNALS) process.once(signal, leave);
    try {
      await cluster.startServers();
      const add = () => cluster.addNode({ slots, cwd: folder, env: cluster.#newEnv() });
      await Promise.all(Array.from({ length: nodes }, add));
      return await work(cluster);
    } finally {
      for (const signal of SIGNALS) process.off(signal, leave);
      await cluster.stop();
    }
  }

  /** Times the real command, and gives what it and the server have used meanwhile. */
  async agents(folder, args) {
    execFileSync('sync');
    const before = await this.#meters();
    const startMs = performance.now();
    const host = spawn(process.execPath, ['--import', HOST_USAGE, AGENTS, ...args], {
      cwd: folder,
      env: this.#newEnv(),
      stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    });
    const [[status], stdout, stderr, usage] = await Promise.all([
      once(host, 'close'),
      ...host.stdio.slice(1).map((output) => text(output)),
    ]);
    const seconds = (performance.now() - startMs) / 1000;
    if (status !== 0) throw new Error(`agents ended with ${status}:\n${stdout}${stderr}`);
    return { seconds, ...JSON.parse(usage), ...minus(await this.#meters(), before) };
  }

  /** In and out together, while no plan runs. */
  async idleMessagesPerSecond(seconds) {
    const before = await this.#meters();
    await sleep(seconds * 1000);
    const { messagesIn, messagesOut } = minus(await this.#meters(), before);
    return (messagesIn + messagesOut) / seconds;
  }

  /** The bundles that nodes read, of the one plan that has run, without the first. */
  async laterBundles() {
    const client = await connect({ servers: this.url });
    try {
      const js = client.jetstream();
      const objects = await js.views.os(BUCKETS.objects);
      const filterSubjects = subjects.commits('*', 'ground');
      const consumer = await js.consumers.get(STREAMS.commits, { filterSubjects });
      const sizes = [];
      for await (const message of await consumer.consume()) {
        const parts = (message.json().bundle.objects ?? []).map((name) => objects.info(name));
        const infos = await Promise.all(parts);
        sizes.push(infos.reduce((sum, { size }) => sum + size, message.data.length));
        if (message.info.pending === 0) break;
      }
      return { heads: sizes.length - 1, headBytes: sizes.slice(1).reduce((a, b) => a + b, 0) };
    } finally {
      await client.close();
    }
  }

  async #meters() {
    const [, address] = /http monitor on (\S+)/.exec(this.servers[0].log);
    const read = async (page) => (await fetch(`http://${address}/${page}`)).json();
    const [varz, jsz] = await Promise.all([read('varz'), read('jsz')]);
    return {
      ...{ messagesIn: varz.in_msgs, messagesOut: varz.out_msgs },
      ...{ bytesIn: varz.in_bytes, bytesOut: varz.out_bytes },
      storedBytes: jsz.bytes,
      serverMs: cpuOf(readFileSync(this.pidFile, 'utf8').trim()).ownMs,
    };
  }

  /** It has none of the user's own access to NATS, nor the certificates that slow each start of Node. */
  #newEnv() {
    const isKept = ([name]) => !/^(NATS_|NODE_EXTRA_CA_CERTS$)/.test(name);
    const env = Object.fromEntries(Object.entries(process.env).filter(isKept));
    return { ...env, NATS_URL: this.url, CLEVERAGENTS_HOME: this.bench.newHome() };
  }
}
