import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { Hono } from 'hono';
import { timingSafeEqual } from 'hono/utils/buffer';

import type { RuntimeOptions } from '../../runtime.js';
import type { Served } from '../admission.js';
import { FAREWELL_MS, listen } from '../listener.js';
import { checkOrigin } from '../origin.js';
import { errorResponse } from '../refusals.js';
import { newSecret } from '../secrets.js';
import { Feed } from './feed.js';
import { CONTENT_POLICY, PAGE } from './page.js';

const LOOPBACK = '127.0.0.1';
const MAX_READERS = 8;
/** A reader that is this far behind is cut off. The plan never waits for one. */
const MAX_UNREAD_BYTES = 16 * 1024 * 1024;

/** The address holds the token, so Stately's page is not told it. */
const HEADERS = {
  'Cache-Control': 'no-store',
  'Content-Security-Policy': CONTENT_POLICY,
  'Referrer-Policy': 'no-referrer',
  'X-Content-Type-Options': 'nosniff',
};

export interface RunningInspector {
  /** The page. The stream of server-sent events is `events`, under it. */
  url: string;
  /** For the runtime whose actors it is to show. */
  options: Required<Pick<RuntimeOptions, 'inspect' | 'onSecrets'>>;
  /** Resolves when the first reader has come. */
  connected: Promise<void>;
  close: () => Promise<void>;
}

/** Serves the actors of this process to Stately's inspector, on a free port of the loopback. */
export async function openInspector(): Promise<RunningInspector> {
  const [feed, token] = [new Feed(), newSecret()];
  const readers = new Map<ServerResponse, () => void>();
  let greet = (): void => undefined;
  const connected = new Promise<void>((resolve) => (greet = resolve));

  const stream = (response: ServerResponse): void => {
    response.writeHead(200, { ...HEADERS, 'Content-Type': 'text/event-stream' }).flushHeaders();
    const stop = feed.read((event) => {
      if (response.writableLength > MAX_UNREAD_BYTES) response.destroy();
      else response.write(`data: ${JSON.stringify(event)}\n\n`);
    });
    readers.set(response, stop);
    response.once('close', () => {
      stop();
      readers.delete(response);
    });
    greet();
  };

  const { fetch } = new Hono<Served>()
    .onError((error) => errorResponse(error, null))
    .use(checkOrigin({ host: LOOPBACK }))
    .get('*', async (c) => {
      const [, given = '', route] = /^\/([\w-]*)\/(events)?$/.exec(c.req.path) ?? [];
      if (!(await timingSafeEqual(given, token)))
        return c.text('Open the address that the command printed, whole.\n', 404, HEADERS);
      if (!route) return c.html(PAGE, 200, HEADERS);
      if (readers.size >= MAX_READERS) {
        const message = `The inspector has ${MAX_READERS} readers, which is its limit. Close one.\n`;
        return c.text(message, 429, HEADERS);
      }
      if (!c.env.outgoing.closed) stream(c.env.outgoing);
      return RESPONSE_ALREADY_SENT;
    });
  const listener = await listen(fetch, { host: LOOPBACK, port: 0 }, 'Leave out --inspect.');

  return {
    url: `${listener.url}/${token}/`,
    options: { inspect: feed.hear, onSecrets: feed.withhold },
    connected,
    async close() {
      const farewells = [...readers].map(([response, stop]) => {
        stop();
        return once(response.end('event: end\ndata:\n\n'), 'close');
      });
      await Promise.race([Promise.allSettled(farewells), sleep(FAREWELL_MS, null, { ref: false })]);
      await listener.close();
    },
  };
}
