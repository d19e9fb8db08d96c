import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';

import type { RuntimeOptions } from '../../runtime.js';
import { Feed } from './feed.js';
import { CONTENT_POLICY, PAGE } from './page.js';

const LOOPBACK = '127.0.0.1';
const MAX_READERS = 8;
/** A reader that is this far behind is cut off. The plan never waits for one. */
const MAX_UNREAD_BYTES = 16 * 1024 * 1024;
/** For the last events to reach their readers. */
const FAREWELL_MS = 2000;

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
  const [feed, token] = [new Feed(), randomBytes(24).toString('base64url')];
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

  const http = createServer((request, response) => {
    const answer = (status: number, text: string, type = 'text/plain'): void =>
      void response
        .writeHead(status, { ...HEADERS, 'Content-Type': `${type}; charset=utf-8` })
        .end(text);
    const [, given = '', route] = /^\/([\w-]*)\/(events)?$/.exec(request.url ?? '') ?? [];
    if (!isOwn(request)) answer(403, 'The inspector answers only to its own address and page.\n');
    else if (request.method !== 'GET' || !isSame(given, token))
      answer(404, 'Open the address that the command printed, whole.\n');
    else if (!route) answer(200, PAGE, 'text/html');
    else if (readers.size < MAX_READERS) stream(response);
    else answer(429, `The inspector has ${MAX_READERS} readers, which is its limit. Close one.\n`);
  });
  await once(http.listen(0, LOOPBACK), 'listening');

  return {
    url: `http://${LOOPBACK}:${(http.address() as AddressInfo).port}/${token}/`,
    options: { inspect: feed.hear, onSecrets: feed.withhold },
    connected,
    async close() {
      const timer = setTimeout(() => http.closeAllConnections(), FAREWELL_MS);
      const farewells = [...readers].map(([response, stop]) => {
        stop();
        return once(response.end('event: end\ndata:\n\n'), 'close');
      });
      await Promise.allSettled(farewells);
      clearTimeout(timer);
      const closed = once(http.close(), 'close');
      http.closeAllConnections();
      await closed;
    },
  };
}

/** A page on another origin says so, and one whose name was made to point here sends that name. */
function isOwn({ headers: { host = '', origin } }: IncomingMessage): boolean {
  const isLocal = /^(127\.0\.0\.1|localhost):\d+$/.test(host);
  return isLocal && (origin === undefined || origin === `http://${host}`);
}

function isSame(given: string, token: string): boolean {
  return given.length === token.length && timingSafeEqual(Buffer.from(given), Buffer.from(token));
}
