import { once } from 'node:events';
import { createServer } from 'node:http';
import { isIPv6, type AddressInfo } from 'node:net';

import { getRequestListener } from '@hono/node-server';

import { messageOf, Problem } from '../domain/problem.js';
import { REQUEST_TIMEOUT_MS } from './limits.js';

/** For the last updates to reach their readers. */
export const FAREWELL_MS = 2000;

export interface Listener {
  url: string;
  /** Takes no new connection, and resolves once those that are open have ended or were cut. */
  close(): Promise<void>;
}

/** Serves HTTP. `hint` says how the user chooses another address. */
export async function listen(
  fetch: Parameters<typeof getRequestListener>[0],
  { host, port }: { host: string; port: number },
  hint: string,
): Promise<Listener> {
  const http = createServer({ requestTimeout: REQUEST_TIMEOUT_MS });
  const listener = getRequestListener(fetch, { overrideGlobalObjects: false });
  http.on('request', (request, response) => void listener(request, response));
  await once(http.listen(port, host), 'listening').catch((error: unknown) => {
    const message = `Cannot listen on ${host}, port ${port}: ${messageOf(error)}.`;
    throw new Problem('bad_input', message, hint);
  });
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(http.address() as AddressInfo).port}`,
    async close() {
      const closed = once(http.close(), 'close');
      const sweep = setInterval(() => http.closeIdleConnections(), 20);
      const timer = setTimeout(() => http.closeAllConnections(), FAREWELL_MS);
      await closed;
      clearInterval(sweep);
      clearTimeout(timer);
    },
  };
}
