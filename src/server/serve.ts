import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { isIPv6, type AddressInfo } from 'node:net';

import { getRequestListener } from '@hono/node-server';

import type { Right } from '../domain/access/caller.js';
import type { Wait } from '../domain/deadline.js';
import { messageOf, Problem } from '../domain/problem.js';
import { createGateway, type Gateway, type RuntimeOptions } from '../runtime.js';
import { Admission } from './admission.js';
import { appOf, type Site } from './app.js';
import { REQUEST_TIMEOUT_MS } from './limits.js';

/** For the last updates to reach their readers. */
const FAREWELL_MS = 2000;

export interface ServeOptions extends Site {
  port: number;
  /** The leaves that run at once, in all plans together. */
  slots: number;
  /** Those of the server's own token. */
  rights: readonly Right[];
}

export interface RunningServer {
  url: string;
  /** Where its own token is: a file, or a variable. */
  token_source: string;
  /** The unfinished plans that it has taken up. */
  resumed: Promise<string[]>;
  /** Takes no new work, lets the leaves that run finish until the wait is over, and closes. */
  stop(wait: Wait): Promise<void>;
}

export async function serve(options: ServeOptions, place: RuntimeOptions): Promise<RunningServer> {
  const gateway = await createGateway(place, options.slots);
  try {
    return await open(gateway, options);
  } catch (error) {
    await gateway.close();
    throw error;
  }
}

async function open(gateway: Gateway, options: ServeOptions): Promise<RunningServer> {
  const token_source = await gateway.prepare(options.action);
  const admission = new Admission(gateway, options.rights);
  const { fetch } = appOf(gateway, admission, options);
  const http = createServer({ requestTimeout: REQUEST_TIMEOUT_MS });
  const listener = getRequestListener(fetch, { overrideGlobalObjects: false });
  http.on('request', (request, response) => void listener(request, response));
  const port = await listen(http, options);
  const resumed = gateway.takeUp();
  return {
    url: `http://${isIPv6(options.host) ? `[${options.host}]` : options.host}:${port}`,
    token_source,
    resumed,
    async stop(wait) {
      await gateway.drain(wait);
      const closed = once(http.close(), 'close');
      admission.dismissAll();
      const sweep = setInterval(() => http.closeIdleConnections(), 20);
      const timer = setTimeout(() => http.closeAllConnections(), FAREWELL_MS);
      await closed;
      clearInterval(sweep);
      clearTimeout(timer);
      await gateway.close();
    },
  };
}

async function listen(http: Server, { host, port }: ServeOptions): Promise<number> {
  try {
    await once(http.listen(port, host), 'listening');
    return (http.address() as AddressInfo).port;
  } catch (error) {
    const message = `Cannot listen on ${host}, port ${port}: ${messageOf(error)}.`;
    throw new Problem('bad_input', message, 'Choose another with --port or --host.');
  }
}
