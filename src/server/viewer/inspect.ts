import { setMaxListeners } from 'node:events';

import { Hono } from 'hono';
import { timingSafeEqual } from 'hono/utils/buffer';

import { deadlineOf } from '../../domain/deadline.js';
import { createGateway, type Gateway, type RuntimeOptions } from '../../runtime.js';
import { bearerOf, type Served } from '../admission.js';
import { listen } from '../listener.js';
import { checkOrigin } from '../origin.js';
import { errorResponse, Refusal } from '../refusals.js';
import { newSecret } from '../secrets.js';
import { answerViewer, pageRoutes, VIEWER_CALL_PATH } from './routes.js';

const HOST = '127.0.0.1';

export interface RunningViewer {
  /** With the token, which a browser does not send as part of an address. */
  url: string;
  /** For a command line, which other users can read: it gives the token once, and then no more. */
  launchUrl: string;
  stop(): Promise<void>;
}

/**
 * The viewer alone, for whoever has the home. It may do all that their commands may, so its token
 * lasts no longer than this process. Plans that it sets going get processes of their own.
 */
export async function inspect(
  { plan, port }: { plan?: string; port: number },
  place: RuntimeOptions,
): Promise<RunningViewer> {
  const gateway = await createGateway(place);
  const leaving = new AbortController();
  setMaxListeners(0, leaving.signal);
  const secrets = { token: newSecret(), ticket: newSecret() };
  try {
    const counter = gateway.counterFor(undefined, leaving.signal);
    const route = plan === undefined ? '' : (await counter.call('plan.show', { plan })).id;
    const { fetch } = appOf(gateway, secrets, leaving.signal);
    const listener = await listen(fetch, { host: HOST, port }, 'Choose another with --port.');
    const urlWith = (name: keyof typeof secrets): string =>
      `${listener.url}/#/${route}?${name}=${secrets[name]}`;
    return {
      url: urlWith('token'),
      launchUrl: urlWith('ticket'),
      async stop() {
        leaving.abort();
        await listener.close();
        await gateway.close();
      },
    };
  } catch (error) {
    await gateway.close();
    throw error;
  }
}

function appOf(
  gateway: Gateway,
  { token, ticket }: { token: string; ticket: string },
  signal: AbortSignal,
): Hono<Served> {
  const refusal = new Refusal(
    'UNAUTHENTICATED',
    'The token is not known here.',
    'Open the address that `agents inspect` has printed.',
    'forbidden',
  );
  let isRedeemed = false;
  return new Hono<Served>()
    .onError((error) => errorResponse(error, null))
    .use(checkOrigin({ host: HOST }))
    .route('/', pageRoutes)
    .post('/ticket', async (c) => {
      if (!(await timingSafeEqual(bearerOf(c) ?? '', ticket)) || isRedeemed) throw refusal;
      isRedeemed = true;
      return c.json(token);
    })
    .post(VIEWER_CALL_PATH, async (c) => {
      if (!(await timingSafeEqual(bearerOf(c) ?? '', token))) throw refusal;
      const request = deadlineOf({ signal }, { signal: c.req.raw.signal });
      return answerViewer(c, gateway.counterFor(undefined, request.signal)).finally(request.clear);
    });
}
