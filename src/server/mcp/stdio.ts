import { finished } from 'node:stream/promises';

import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';

import { LOCAL_USER, type Right } from '../../domain/access/caller.js';
import { createGateway, type RuntimeOptions } from '../../runtime.js';
import { MAX_BODY_BYTES } from '../limits.js';
import { planServer } from './plan-server.js';

/** Serves MCP until standard input ends. Plans run in processes of their own, and outlast it. */
export async function serveOnStdio(
  rights: readonly Right[],
  options: RuntimeOptions,
): Promise<void> {
  const gateway = await createGateway(options);
  const leaving = new AbortController();
  const counter = gateway.counterFor({ user: LOCAL_USER, rights }, leaving.signal);
  const { stdin, stdout } = process;
  const transport = new StdioServerTransport(stdin, stdout, { maxBufferSize: MAX_BODY_BYTES });
  const onerror = (error: Error): void => options.onNotice?.(error.message);
  const server = serveStdio(() => planServer(counter), { transport, onerror });
  await new Promise<void>((resolve) => {
    const { onclose } = transport;
    transport.onclose = () => resolve(onclose?.());
    void finished(stdin).then(resolve, resolve);
  });
  leaving.abort();
  await server.close();
  await gateway.close();
}
