import { serveStatic } from '@hono/node-server/serve-static';
import { Hono, type Context } from 'hono';
import { secureHeaders } from 'hono/secure-headers';

import type { Caller } from '../../domain/access/caller.js';
import { callNamed } from '../../domain/access/calls.js';
import { isView } from '../../domain/access/views.js';
import { packageFile } from '../../domain/product.js';
import type { Layer } from '../../domain/settings/schema.js';
import type { Counter } from '../../runtime.js';
import { readJson } from '../body.js';

const BUILT_PAGE = packageFile('dist/viewer');
const SELF = ["'self'"];

/** The browser itself holds the page to its own server, whatever a file's name or an output says. */
const confined = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: SELF,
    styleSrc: SELF,
    connectSrc: SELF,
    imgSrc: SELF,
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
  },
  strictTransportSecurity: false,
});

/** The page holds nothing of any plan, so it takes no token. */
export const pageRoutes = new Hono().on(
  'GET',
  ['/', '/assets/:file{[\\w.-]+}'],
  confined,
  async (c, next) => {
    c.header('Cache-Control', 'no-cache');
    await next();
  },
  serveStatic({ root: BUILT_PAGE }),
);

export const VIEWER_CALL_PATH = '/viewer/:name';

/** Answers the page: with one of the calls that every caller has, or with a view of its own. */
export async function answerViewer(
  c: Context,
  counter: Counter<Caller | undefined>,
): Promise<Response> {
  const name = c.req.param('name') ?? '';
  const input = ((await readJson(c.req.raw)) ?? {}) as Layer;
  const result = await (isView(name)
    ? counter.view(name, input)
    : counter.call(callNamed(name), input));
  return Response.json(result ?? null, { headers: { 'Cache-Control': 'no-store' } });
}
