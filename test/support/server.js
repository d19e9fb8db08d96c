import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { SendMessageRequest, StreamResponse, Task } from '@a2a-js/sdk';
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from '@a2a-js/sdk/client';
import { stringify } from 'smol-toml';

import { EDIT, GATE, NOTE, numbered, Project, stopAtEnd, until } from './project.js';

const actionOn = (run, { action, ...more } = {}) => ({
  action: { description: 'Edits the text files', ...action },
  scope: { include: ['*.txt'] },
  workers: [{ run }],
  ...more,
});

const ACTIONS = {
  edit: actionOn(EDIT),
  /** Waits for `Project.open`. */
  gated: actionOn(`${NOTE}; ${GATE}; ${EDIT}`),
  /** Asks before it starts, and before it applies. */
  careful: actionOn(`${NOTE}; ${GATE}; ${EDIT}`, { action: { profile: 'supervised' } }),
  checked: actionOn(EDIT, {
    validations: [{ name: 'tests', run: 'true' }],
    invariants: [{ name: 'tidy', forbid: 'TODO' }],
  }),
  failing: actionOn(`test -e "$SCRATCH/gate" && ${EDIT}`),
};

/** A project with actions, and `agents serve` on it. */
export class ServedProject extends Project {
  constructor(files = numbered(3), actions = {}) {
    const stored = Object.entries({ ...ACTIONS, ...actions }).map(([name, action]) => [
      `.cleveragents/actions/${name}.toml`,
      stringify(action),
    ]);
    super({ ...files, ...Object.fromEntries(stored) });
  }

  /** Starts the server. A later one takes the same port. */
  async serve(...args) {
    const port = this.url ? new URL(this.url).port : '0';
    this.server = this.start('serve', '--format', 'json', '--port', port, ...args);
    stopAtEnd(this.server);
    let hasEnded = false;
    void this.server.done.then(() => (hasEnded = true));
    await until(() => hasEnded || this.server.result.stdout.endsWith('}\n'));
    // Another test's connection may have the port for a moment.
    if (hasEnded && this.server.result.stderr.includes('EADDRINUSE')) return this.serve(...args);
    if (hasEnded) throw new Error(this.server.result.stderr);
    this.url = JSON.parse(this.server.result.stdout).url;
    return this;
  }

  stop(signal = 'SIGTERM') {
    this.server.child.kill(signal);
    return this.server.done;
  }

  get token() {
    return readFileSync(join(this.home, 'token'), 'utf8').trim();
  }

  async tokenFor(user, ...rights) {
    return (await this.runtime.tokens.create(user, { rights })).token;
  }

  async client({ token = this.token, binding = 'JSONRPC' } = {}) {
    return A2aClient.open(this.url, token, binding);
  }

  /** A request as it is on the wire. A header of null is left out. */
  async http(path, { method = 'POST', body, headers } = {}) {
    const all = {
      Authorization: `Bearer ${this.token}`,
      'A2A-Version': '1.0',
      'Content-Type': 'application/json',
      ...headers,
    };
    const response = await fetch(this.url + path, {
      method,
      headers: Object.entries(all).filter(([, value]) => value !== null),
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
    const text = await response.text();
    return {
      status: response.status,
      headers: response.headers,
      text,
      json: () => JSON.parse(text),
    };
  }

  async rpc(method, params, options) {
    const body = { jsonrpc: '2.0', id: 7, method, params };
    return (await this.http('/a2a/jsonrpc', { body, ...options })).json();
  }
}

/** A text is a text part, and an object a data part. */
export function message(content, more) {
  const parts = [content]
    .flat()
    .map((one) => (typeof one === 'string' ? { text: one } : { data: one }));
  return { messageId: randomUUID(), role: 'ROLE_USER', parts, ...more };
}

/** The official client, with its requests and answers as JSON. */
export class A2aClient {
  static async open(url, token, binding) {
    const fetchImpl = (target, init) =>
      fetch(target, { ...init, headers: { ...init.headers, Authorization: `Bearer ${token}` } });
    const Factory = binding === 'JSONRPC' ? JsonRpcTransportFactory : RestTransportFactory;
    const factory = new ClientFactory({ transports: [new Factory({ fetchImpl })] });
    return Object.assign(new A2aClient(), { sdk: await factory.createFromUrl(url) });
  }

  /** Resolves to a task, or to the result in a message. */
  async send(content, more, configuration) {
    const request = SendMessageRequest.fromJSON({ message: message(content, more), configuration });
    const answer = await this.sdk.sendMessage(request);
    if (!('messageId' in answer)) return Task.toJSON(answer);
    const { value } = answer.parts[0].content;
    return value.result ?? value;
  }

  /** The same, without waiting for the plan. */
  begin(content, more) {
    return this.send(content, more, { returnImmediately: true });
  }

  async *stream(content, more, signal) {
    const request = SendMessageRequest.fromJSON({ message: message(content, more) });
    for await (const update of this.sdk.sendMessageStream(request, { signal }))
      yield StreamResponse.toJSON(update);
  }

  async *subscribe(id, signal) {
    for await (const update of this.sdk.resubscribeTask({ id }, { signal }))
      yield StreamResponse.toJSON(update);
  }

  async get(id) {
    return Task.toJSON(await this.sdk.getTask({ id }));
  }

  async cancel(id) {
    return Task.toJSON(await this.sdk.cancelTask({ id }));
  }
}

export const stateOf = ({ status }) => status.state.replace('TASK_STATE_', '');
export const artifactOf = ({ artifacts }, name) =>
  artifacts.find((one) => one.name === name)?.parts[0];
export const reportOf = (task) => artifactOf(task, 'report').data;
