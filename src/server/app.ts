import { AGENT_CARD_PATH, AgentCard } from '@a2a-js/sdk';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { Hono, type Context } from 'hono';
import { etag } from 'hono/etag';

import { Problem } from '../domain/problem.js';
import type { Gateway } from '../runtime.js';
import { a2aRoutes } from './a2a/bindings.js';
import { A2A_PATHS, cardOf } from './a2a/card.js';
import { Messages } from './a2a/messages.js';
import { Tasks } from './a2a/tasks.js';
import type { Admission, Served } from './admission.js';
import { readJson } from './body.js';
import { planServer } from './mcp/plan-server.js';
import { checkOrigin, type Address } from './origin.js';
import { errorResponse, Refusal } from './refusals.js';
import { answerViewer, pageRoutes, VIEWER_CALL_PATH } from './viewer/routes.js';

const MCP_PATH = '/mcp';

export interface Site extends Address {
  /** For a new task that names none. */
  action?: string;
}

/** Every route. Those below `admit` need a token. */
export function appOf(gateway: Gateway, admission: Admission, site: Site): Hono<Served> {
  const originOf = (c: Context): string => (site.url ?? new URL(c.req.url)).origin;
  const tasksOf = (c: Context<Served>): Tasks => new Tasks(c.var.counter, originOf(c));
  const messages = new Messages(site.action);

  return new Hono<Served>({ strict: false })
    .onError((error, c) => {
      const isRpc = c.req.path === A2A_PATHS.JSONRPC || c.req.path === MCP_PATH;
      return errorResponse(error, isRpc ? { id: null } : null);
    })
    .use(checkOrigin(site))
    .get('/health', (c) =>
      gateway.isDraining ? c.json({ status: 'draining' }, 503) : c.json({ status: 'ok' }),
    )
    .get(`/${AGENT_CARD_PATH}`, etag(), async (c) => {
      c.header('Cache-Control', 'max-age=60');
      return c.json(AgentCard.toJSON(cardOf(await gateway.offer(), originOf(c))) as object);
    })
    .route('/', pageRoutes)
    .use(admission.admit)
    .post(VIEWER_CALL_PATH, (c) => answerViewer(c, c.var.counter))
    .route(
      '/',
      a2aRoutes((c) => ({ tasks: tasksOf(c), messages })),
    )
    .all(MCP_PATH, answerMcp)
    .get('/plans/:id/diff', async (c) => {
      const { id } = await tasksOf(c).find(c.req.param('id'));
      const patch = await c.var.counter.call('plan.diff', { plan: id });
      const headers = { 'Content-Type': 'text/x-diff', 'X-Content-Type-Options': 'nosniff' };
      return new Response(new Uint8Array(patch), { headers });
    })
    .all('*', (c) => {
      const hint = `The viewer is at /, the card at /${AGENT_CARD_PATH}, and MCP at ${MCP_PATH}.`;
      throw new Refusal('METHOD_NOT_FOUND', `There is no ${c.req.method} ${c.req.path}.`, hint);
    });
}

async function answerMcp(c: Context<Served>): Promise<Response> {
  const { counter } = c.var;
  const handler = createMcpHandler(() => planServer(counter));
  try {
    return await handler.fetch(c.req.raw, { parsedBody: await readJson(c.req.raw) });
  } catch (error) {
    // MCP wants a failure of HTTP where A2A wants a success.
    if (!(error instanceof Problem)) throw error;
    const { body, headers, status } = errorResponse(error, { id: null });
    return new Response(body, { headers, status: Math.max(status, 400) });
  }
}
