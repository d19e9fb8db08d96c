import * as fs from 'node:fs';
import { join } from 'node:path';

import { connect } from 'nats';
import { inject, onTestFinished } from 'vitest';

import { natsServers } from '../../examples/nats-servers.js';
import { AGENTS, Project, scratchFolder, stopAtEnd, until } from './project.js';
import { startWarm } from './warm-process.js';

export const hasNats = !inject('missing').includes('nats');

/** Notes where a leaf's worker runs, for `nodeAt`. */
export const HERE = 'echo {file} "$PWD" >> "$SCRATCH/places"';

/** Real servers on free loopback ports, which end with the test. */
export async function startServers(options = {}) {
  const servers = await natsServers({ folder: scratchFolder(), ...options });
  onTestFinished(() => Promise.all(servers.map((server) => server.stop())));
  return Promise.all(servers.map((server) => server.start()));
}

/** A client that knows nothing of the product. */
export async function plainClient(servers, options) {
  const client = await connect({
    servers: servers.map(({ url }) => url),
    maxReconnectAttempts: -1,
    reconnectTimeWait: 100,
    ...options,
  });
  onTestFinished(() => client.close());
  return client;
}

/** All the messages of a stream. A consumer might be placed on a server that is dead. */
export async function storedIn(client, stream) {
  const { streams } = await client.jetstreamManager();
  const { state } = await streams.info(stream);
  const get = (_, at) => streams.getMessage(stream, { seq: state.first_seq + at });
  return Promise.all(Array.from({ length: state.messages }, get));
}

/** A project whose plans are kept on NATS. Its nodes have a home each, and share only `$SCRATCH`. */
export class ClusterProject extends Project {
  nodes = [];

  /** `servers` are the options of `natsServers`, and `nats` more lines for `[nats]`. */
  static async open(files, { nodes = 1, slots, servers, nats = '', ...options } = {}) {
    const started = await startServers(servers);
    const project = new ClusterProject(files, options);
    project.servers = started;
    project.env.NATS_URL = started.map(({ url }) => url).join(',');
    project.natsTable = `[nats]\n${nats}\n`;
    fs.appendFileSync(join(project.home, 'config.toml'), project.natsTable);
    await Promise.all(Array.from({ length: nodes }, () => project.addNode({ slots })));
    return project;
  }

  /** Resolves once the node listens. */
  async addNode({ slots = 2, env } = {}) {
    const folder = fs.mkdtempSync(join(this.scratch, 'node-'));
    const own = { HOME: folder, CLEVERAGENTS_HOME: join(folder, 'home'), ...env };
    const place = { cwd: folder, env: { ...this.env, ...own } };
    const node = { ...startWarm(AGENTS, ['node', '--slots', slots], place), folder };
    stopAtEnd(node);
    await until(() => node.result.stderr.includes(' listens at ') || node.child.exitCode !== null);
    if (node.child.exitCode !== null) throw new Error((await node.done).stderr);
    node.name = /^Node (\S+) listens/m.exec(node.result.stderr)[1];
    this.nodes.push(node);
    return node;
  }

  /** Another machine with a clone of the repository, as a project of its own. */
  elsewhere({ clone = true } = {}) {
    const other = new Project(null, { name: 'clone' });
    Object.assign(other.env, { NATS_URL: this.env.NATS_URL, SCRATCH: this.scratch });
    const sandbox = `[sandbox]\nenv = ["SCRATCH"]\ncache = [${JSON.stringify(this.scratch)}]\n`;
    fs.writeFileSync(join(other.home, 'config.toml'), sandbox + this.natsTable);
    fs.rmSync(join(other.root, '.git'), { recursive: true });
    if (clone) other.git('clone', '--quiet', '--no-local', this.root, '.');
    return Object.assign(other, { base: this.base });
  }

  client(options) {
    return plainClient(this.servers, options);
  }

  /** The node that runs the worker of this file now, which has to have run HERE. */
  nodeAt(file) {
    const [, folder] = this.notes('places')
      .findLast((line) => line.startsWith(`${file} `))
      .split(' ');
    return this.nodes.find((node) => folder.startsWith(`${node.folder}/`));
  }

  /** A plan's events as the stream holds them. */
  async publishedEvents(id) {
    const messages = await storedIn(await this.client(), 'AGENTS_EVENTS');
    return messages.map((message) => message.json()).filter(({ plan_id }) => plan_id === id);
  }
}
