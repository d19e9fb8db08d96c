import { AsyncLocalStorage } from 'node:async_hooks';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { EventEmitter, once } from 'node:events';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkServerIdentity, type PeerCertificate } from 'node:tls';

import {
  connect,
  credsAuthenticator,
  Events,
  type ConnectionOptions,
  type JetStreamClient,
  type JetStreamManager,
  type NatsConnection,
} from 'nats';

import { addNew } from '../../domain/collections.js';
import { Problem } from '../../domain/problem.js';
import type { NatsAccess } from '../../domain/settings/nats.js';
import { namesToCheck, readLoginFiles } from '../config/nats-access.js';
import { isDenial, isPassing } from './errors.js';
import { connectionProblem, requestProblem } from './problems.js';

export const REQUEST_TIMEOUT_MS = 5000;
/** An older one overlooks the subject in a request for its next message, and answers with any. */
const OLDEST_SERVER = '2.9';
const FIRST_RETRY_MS = 50;
const MAX_RETRY_MS = 1000;
/** A change of leader takes a few seconds, and is not worth a word. */
const QUIET_MS = 10_000;

/** A connection that outlasts its server. */
export class Link {
  readonly js: JetStreamClient;
  readonly #changes = new EventEmitter().setMaxListeners(0);
  #isAway = false;
  #isStuck = false;
  /** When a server last came back. A silence from before then says nothing about anyone. */
  backSinceMs = -Infinity;

  private constructor(
    readonly connection: NatsConnection,
    readonly manager: JetStreamManager,
    readonly access: NatsAccess,
    /** Tells the user what no journal can, since the journal may be what is away. */
    readonly say: (message: string) => void,
  ) {
    this.js = connection.jetstream({ timeout: REQUEST_TIMEOUT_MS });
    void this.#watch();
    void connection.closed().then(() => this.#changes.emit('change'));
  }

  static async open(access: NatsAccess, say: (message: string) => void): Promise<Link> {
    let isTrusted = false;
    const options = await optionsFor(access, () => (isTrusted = true));
    const connection = await connectTidily(options).catch((error: unknown) => {
      throw connectionProblem(error, access, isTrusted);
    });
    const settings = { checkAPI: false, timeout: REQUEST_TIMEOUT_MS };
    const link = new Link(connection, await connection.jetstreamManager(settings), access, say);
    const problem = link.#unfitness();
    if (!problem) return link;
    await connection.close();
    throw problem;
  }

  get where(): string {
    return this.access.servers.join(', ');
  }

  get isAway(): boolean {
    return this.#isAway;
  }

  get leaseMs(): number {
    return this.access.lease_seconds * 1000;
  }

  /** That of the server which it is connected to now. */
  get version(): string {
    return this.connection.info?.version ?? '';
  }

  isAtLeast(version: string): boolean {
    const own = this.version.split('.');
    const leads = version.split('.').map((part, at) => parseInt(own[at] ?? '0', 10) - Number(part));
    return (leads.find((lead) => lead !== 0) ?? 0) >= 0;
  }

  /** Resolves once a server is there. */
  async present(signal?: AbortSignal): Promise<void> {
    while (this.#isAway && !this.connection.isClosed())
      await once(this.#changes, 'change', { signal });
  }

  /** Repeats a request for as long as the server is away. It has to be safe to repeat. */
  async persist<T>(request: (isRepeat: boolean) => Promise<T>): Promise<T> {
    const startMs = performance.now();
    for (let tries = 0; ; tries++) {
      await this.present();
      try {
        const result = await request(tries > 0);
        if (this.#isStuck && tries > 0) this.#noteUnstuck();
        return result;
      } catch (error) {
        if (!isPassing(error) || this.connection.isClosed())
          throw requestProblem(error, this.where);
      }
      if (performance.now() - Math.max(startMs, this.backSinceMs) > QUIET_MS) this.#noteStuck();
      await sleep(Math.min(MAX_RETRY_MS, FIRST_RETRY_MS * 2 ** tries));
    }
  }

  /** Resolves once the server has what was sent so far, unless it goes away first. */
  async flush(): Promise<void> {
    if (this.#isAway) return;
    const patience = sleep(REQUEST_TIMEOUT_MS, null, { ref: false });
    await Promise.race([this.connection.flush().catch(() => null), patience]);
  }

  async close(): Promise<void> {
    await this.flush();
    await this.connection.close();
  }

  #unfitness(): Problem | null {
    const refuse = (flaw: string, hint: string): Problem =>
      new Problem('bad_input', `The NATS server at ${this.where} ${flaw}.`, hint);
    if (!this.connection.info?.jetstream)
      return refuse('runs without JetStream', 'Start it with --jetstream.');
    if (this.isAtLeast(OLDEST_SERVER)) return null;
    return refuse(
      `is of version ${this.version}, and ${OLDEST_SERVER} or later is needed`,
      'Upgrade it.',
    );
  }

  #noteStuck(): void {
    if (this.#isStuck || this.#isAway) return;
    this.#isStuck = true;
    this.say(
      `JetStream at ${this.where} does not answer. Are most of its servers up, each with its store and with room on its disk? The work waits.`,
    );
  }

  #noteUnstuck(): void {
    this.#isStuck = false;
    this.say('JetStream answers again.');
  }

  async #watch(): Promise<void> {
    const denied = new Set<string>();
    for await (const { type, data, permissionContext } of this.connection.status()) {
      if (type === Events.Disconnect) {
        this.#isAway = true;
        this.say(`The NATS server at ${this.where} is away. The work waits for it.`);
      } else if (type === Events.Reconnect) {
        this.#isAway = false;
        denied.delete('login');
        this.backSinceMs = performance.now();
        this.say('The NATS server is back.');
      } else if (permissionContext) {
        // The server says so in no reply where none was asked for.
        const family = permissionContext.subject.split('.', 2).join('.');
        if (addNew(denied, family)) this.say(`NATS denies this user ${permissionContext.subject}.`);
      } else if (type === Events.Error && isDenial(data) && !denied.has('login')) {
        denied.add('login');
        this.say(
          `NATS at ${this.where} no longer accepts this login. The work waits until it does.`,
        );
      }
      this.#changes.emit('change');
    }
  }
}

/** The client leaves open the socket of a server that never greets it, and no process could end. */
async function connectTidily(options: ConnectionOptions): Promise<NatsConnection> {
  const dialing = new AsyncLocalStorage<Socket[]>();
  const sockets: Socket[] = [];
  const note = (event: unknown): unknown =>
    dialing.getStore()?.push((event as { socket: Socket }).socket);
  subscribe('net.client.socket', note);
  try {
    return await dialing.run(sockets, () => connect(options));
  } finally {
    unsubscribe('net.client.socket', note);
    dialing.disable();
    for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
  }
}

/** `onTrust` hears that a server's certificate has passed. */
async function optionsFor(access: NatsAccess, onTrust: () => void): Promise<ConnectionOptions> {
  const { servers, user, password, token } = access;
  const { creds, ca, cert, key } = await readLoginFiles(access, (text) =>
    credsAuthenticator(Buffer.from(text))(),
  );
  const wantsTls = Boolean(ca ?? cert) || servers.some((server) => server.startsWith('tls:'));
  const checkName = (asked: string, peer: PeerCertificate): Error | undefined => {
    const faults = namesToCheck(servers, asked).map((name) => checkServerIdentity(name, peer));
    if (!faults.includes(undefined)) return faults[0];
    onTrust();
    return undefined;
  };
  const tls = { ca, cert, key, checkServerIdentity: checkName };
  return {
    name: 'cleveragents',
    servers,
    ...(creds ? { authenticator: credsAuthenticator(Buffer.from(creds)) } : {}),
    ...(token ? { token } : { user, pass: password }),
    ...(wantsTls && { tls }),
    timeout: REQUEST_TIMEOUT_MS,
    maxReconnectAttempts: -1,
    reconnectTimeWait: 250,
    reconnectJitterTLS: 250,
    // A server that is frozen or cut off closes no socket.
    pingInterval: 10_000,
    maxPingOut: 3,
    ignoreAuthErrorAbort: true,
    noAsyncTraces: true,
  };
}
