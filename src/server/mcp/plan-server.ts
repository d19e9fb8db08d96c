import { ProtocolError, ProtocolErrorCode, Server } from '@modelcontextprotocol/server';

import { Problem, reasonOf } from '../../domain/problem.js';
import { PRODUCT } from '../../domain/product.js';
import type { Counter } from '../../runtime.js';
import { listResources, readResource, TEMPLATES } from './resources.js';
import { callTool, toolsFor } from './tools.js';

const INSTRUCTIONS = `${PRODUCT.description}
Start with action_list, then plan_run. A plan goes on after the call, and after this session: check on it with plan_show.
It works from the last commit, and touches the checkout only to add what passed.
Where a result says to type "agents plan X", call the tool plan_X. An approval is for the user to give: tell them what is asked.`;

/** One caller's plans, as MCP tools and resources. It keeps nothing between requests. */
export function planServer(counter: Counter): Server {
  const server = new Server(
    { name: PRODUCT.name, version: PRODUCT.version },
    { capabilities: { tools: {}, resources: {} }, instructions: INSTRUCTIONS },
  );
  server.setRequestHandler('tools/list', () => ({ tools: toolsFor(counter.caller) }));
  server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
    const progressToken = mcpReq._meta?.progressToken;
    const result = await callTool(counter, {
      name: params.name,
      input: params.arguments ?? {},
      signal: mcpReq.signal,
      async onProgress(progress) {
        if (progressToken === undefined) return;
        await mcpReq.notify({
          method: 'notifications/progress',
          params: { progressToken, ...progress },
        });
      },
    });
    if (result) return result;
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${params.name}.`);
  });
  server.setRequestHandler('resources/templates/list', () => ({ resourceTemplates: TEMPLATES }));
  server.setRequestHandler('resources/list', ({ params }) =>
    listResources(counter, params?.cursor).catch(refuse),
  );
  server.setRequestHandler('resources/read', ({ params }) =>
    readResource(counter, params.uri).catch(refuse),
  );
  return server;
}

function refuse(error: unknown): never {
  if (!(error instanceof Problem)) throw error;
  const isOurs = error.code === 'journal_failed' || error.code === 'system_failed';
  const code = isOurs ? ProtocolErrorCode.InternalError : ProtocolErrorCode.InvalidParams;
  throw new ProtocolError(code, error.message, reasonOf(error));
}
