import { A2A_CONTENT_TYPE, A2A_PROTOCOL_VERSION, A2A_VERSION_HEADER } from '@a2a-js/sdk';
import { Hono, type Context, type Next } from 'hono';
import { z } from 'zod';

import { Problem } from '../../domain/problem.js';
import { isTable } from '../../domain/settings/keys.js';
import type { Served } from '../admission.js';
import { readJson } from '../body.js';
import { eventStream } from '../event-stream.js';
import { errorBody, errorResponse, Refusal, type Binding } from '../refusals.js';
import { A2A_PATHS } from './card.js';
import { METHODS, perform, type Desk, type MethodName } from './methods.js';

const TASK = '/tasks/([^/:]+)';
const PUSH = `${TASK}/pushNotificationConfigs`;

/** The group of a path is the id of a task. */
const REST_ROUTES = Object.entries<MethodName>({
  'POST /message:send': 'SendMessage',
  'POST /message:stream': 'SendStreamingMessage',
  'GET /tasks': 'ListTasks',
  [`GET ${TASK}`]: 'GetTask',
  [`POST ${TASK}:cancel`]: 'CancelTask',
  [`(?:GET|POST) ${TASK}:subscribe`]: 'SubscribeToTask',
  [`POST ${PUSH}`]: 'CreateTaskPushNotificationConfig',
  [`GET ${PUSH}`]: 'ListTaskPushNotificationConfigs',
  [`GET ${PUSH}/[^/]+`]: 'GetTaskPushNotificationConfig',
  [`DELETE ${PUSH}/[^/]+`]: 'DeleteTaskPushNotificationConfig',
  'GET /extendedAgentCard': 'GetExtendedAgentCard',
}).map(([route, name]) => ({ pattern: new RegExp(`^${route}$`), name }));

const idSchema = z.union([z.string(), z.number()]).nullish();
const envelopeSchema = z.object({
  jsonrpc: z.literal('2.0'),
  id: idSchema,
  method: z.string(),
  params: z.unknown().optional(),
});

/** The SDK's own routes are for Express, and write to a slow reader without bound. */
export function a2aRoutes(deskFor: (c: Context<Served>) => Desk): Hono<Served> {
  const answer = async (
    c: Context<Served>,
    { name, params = {} }: { name: MethodName; params?: unknown },
    binding: Binding,
  ): Promise<Response> => {
    checkVersion(c);
    if (!isTable(params))
      throw new Problem('bad_input', 'The parameters are no object.', 'Send one.');
    const wrap = (result: unknown): unknown =>
      binding ? { jsonrpc: '2.0', id: binding.id, result } : result;
    const result = perform(name, deskFor(c), params);
    if (!(Symbol.asyncIterator in result)) return Response.json(wrap(await result));
    return eventStream(result, wrap, (error) => errorBody(error, binding));
  };

  return new Hono<Served>({ strict: false })
    .post(A2A_PATHS.JSONRPC, async (c) => {
      const body = await readJson(c.req.raw);
      const id = idSchema.safeParse(isTable(body) ? body.id : null).data ?? null;
      try {
        const { method, params } = envelopeSchema.safeParse(body).data ?? refuseEnvelope();
        if (!Object.hasOwn(METHODS, method)) refuseMethod(c, method);
        return await answer(c, { name: method as MethodName, params }, { id });
      } catch (error) {
        return errorResponse(error, { id });
      }
    })
    .all(`${A2A_PATHS['HTTP+JSON']}/*`, inAskedType, async (c) => {
      const line = `${c.req.method} ${c.req.path.slice(A2A_PATHS['HTTP+JSON'].length).replace(/%3A/i, ':')}`;
      const { name, pattern } =
        REST_ROUTES.find((one) => one.pattern.test(line)) ?? refuseMethod(c, line);
      const [, id] = pattern.exec(line) ?? [];
      const given = c.req.method === 'GET' ? queryOf(c) : ((await readJson(c.req.raw)) ?? {});
      return answer(c, { name, params: isTable(given) ? { ...given, id } : given }, null);
    });
}

/** The spec prefers its own media type, and older clients take only the plain one. */
async function inAskedType(c: Context, next: Next): Promise<void> {
  await next();
  const asked = `${c.req.header('Accept')} ${c.req.header('Content-Type')}`;
  if (asked.includes(A2A_CONTENT_TYPE) && c.res.headers.get('Content-Type') === 'application/json')
    c.res.headers.set('Content-Type', A2A_CONTENT_TYPE);
}

function queryOf(c: Context): object {
  const { includeArtifacts: flag, ...rest } = c.req.query();
  return {
    ...rest,
    includeArtifacts: flag === 'true' || flag === 'false' ? flag === 'true' : flag,
  };
}

function refuseEnvelope(): never {
  const hint = 'Send one object with "jsonrpc": "2.0", a method and an id.';
  throw new Refusal('INVALID_REQUEST', 'That is no JSON-RPC request.', hint);
}

/** A client of another version is better told that. */
function refuseMethod(c: Context, method: string): never {
  checkVersion(c);
  const hint = `There are: ${Object.keys(METHODS).join(', ')}.`;
  throw new Refusal('METHOD_NOT_FOUND', `A2A has no method ${method.slice(0, 100)}.`, hint);
}

/** The spec takes a request that names no version for one of 0.3. */
function checkVersion(c: Context): void {
  const version = c.req.header(A2A_VERSION_HEADER) || c.req.query(A2A_VERSION_HEADER) || '0.3';
  if (version.split('.', 2).join('.') === A2A_PROTOCOL_VERSION) return;
  throw new Refusal(
    'VERSION_NOT_SUPPORTED',
    `The request is for A2A ${version}, and this agent speaks ${A2A_PROTOCOL_VERSION}.`,
    `Send the header "${A2A_VERSION_HEADER}: ${A2A_PROTOCOL_VERSION}".`,
  );
}
