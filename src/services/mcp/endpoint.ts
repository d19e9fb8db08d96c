import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

import { getRequestListener } from '@hono/node-server';
import { createMcpHandler, Server, type Tool as Listed } from '@modelcontextprotocol/server';
import { timingSafeEqual } from 'hono/utils/buffer';

import { PRODUCT } from '../../domain/product.js';
import type { Tool } from '../tools/tool.js';
import type { OfferTools } from './mcp.js';

const INSTRUCTIONS =
  'These tools work in your workspace. A call that is not allowed is refused with the reason. ' +
  'Commands run without your keys, and as a rule without the network.';

/** Serves tools over streamable HTTP, on a port of the loopback and to one token, until it is closed. */
export const offerTools: OfferTools = async (tools, call) => {
  const token = randomBytes(32).toString('base64url');
  const handler = createMcpHandler(() => {
    const server = new Server(
      { name: PRODUCT.name, version: PRODUCT.version },
      { capabilities: { tools: {} }, instructions: INSTRUCTIONS },
    );
    server.setRequestHandler('tools/list', () => ({ tools: tools.map(listing) }));
    server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
      const { output: text, failed } = await call(
        params.name,
        params.arguments ?? {},
        mcpReq.signal,
      );
      return { content: [{ type: 'text', text }], isError: failed };
    });
    return server;
  });
  const answer = async (request: Request): Promise<Response> => {
    if (request.headers.has('Origin')) return new Response(null, { status: 403 });
    const isKnown = await timingSafeEqual(
      request.headers.get('Authorization') ?? '',
      `Bearer ${token}`,
    );
    return isKnown ? handler.fetch(request) : new Response(null, { status: 401 });
  };
  const listener = getRequestListener(answer, { overrideGlobalObjects: false });
  const http = createServer((request, response) => void listener(request, response));
  await once(http.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(http.address() as AddressInfo).port}/mcp`,
    token,
    async close() {
      http.close().closeAllConnections();
      await handler.close();
    },
  };
};

function listing({ name, description, inputSchema, traits }: Tool): Listed {
  return {
    name,
    description,
    inputSchema: inputSchema as Listed['inputSchema'],
    annotations: {
      readOnlyHint: traits.read_only,
      // MCP calls all that overwrites destructive. The gate has a narrower use for the word.
      destructiveHint: traits.write_scope === 'outside' ? traits.destructive : !traits.read_only,
      openWorldHint: traits.write_scope === 'outside' || traits.tier === 'sandbox',
    },
  };
}
