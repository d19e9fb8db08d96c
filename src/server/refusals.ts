import { A2A_ERROR_DOMAIN, ERROR_INFO_TYPE } from '@a2a-js/sdk/errors';

import { Problem, reasonOf, type ReasonCode } from '../domain/problem.js';

/** Each kind of refusal, as JSON-RPC, HTTP and `google.rpc.Status` name it. */
const KINDS = {
  PARSE_ERROR: [-32700, 400, 'INVALID_ARGUMENT'],
  INVALID_REQUEST: [-32600, 400, 'INVALID_ARGUMENT'],
  METHOD_NOT_FOUND: [-32601, 404, 'NOT_FOUND'],
  INVALID_PARAMS: [-32602, 400, 'INVALID_ARGUMENT'],
  INTERNAL_ERROR: [-32603, 500, 'INTERNAL'],
  TASK_NOT_FOUND: [-32001, 404, 'NOT_FOUND'],
  TASK_NOT_CANCELABLE: [-32002, 400, 'FAILED_PRECONDITION'],
  PUSH_NOTIFICATION_NOT_SUPPORTED: [-32003, 400, 'FAILED_PRECONDITION'],
  UNSUPPORTED_OPERATION: [-32004, 400, 'FAILED_PRECONDITION'],
  CONTENT_TYPE_NOT_SUPPORTED: [-32005, 400, 'INVALID_ARGUMENT'],
  VERSION_NOT_SUPPORTED: [-32009, 400, 'FAILED_PRECONDITION'],
  // A2A gives these no code of its own.
  UNAUTHENTICATED: [-32000, 401, 'UNAUTHENTICATED'],
  PERMISSION_DENIED: [-32000, 403, 'PERMISSION_DENIED'],
  TOO_LARGE: [-32000, 413, 'INVALID_ARGUMENT'],
  TOO_MANY_REQUESTS: [-32000, 429, 'RESOURCE_EXHAUSTED'],
  UNAVAILABLE: [-32000, 503, 'UNAVAILABLE'],
} as const;
export type RefusalKind = keyof typeof KINDS;

const KIND_OF_CODE: Partial<Record<ReasonCode, RefusalKind>> = {
  bad_input: 'INVALID_PARAMS',
  not_found: 'INVALID_PARAMS',
  forbidden: 'PERMISSION_DENIED',
  unavailable: 'UNAVAILABLE',
  journal_failed: 'INTERNAL_ERROR',
  system_failed: 'INTERNAL_ERROR',
};

/** A Problem for which the protocols have a closer name than its code gives. */
export class Refusal extends Problem {
  constructor(
    readonly kind: RefusalKind,
    message: string,
    hint: string,
    code: ReasonCode = 'bad_input',
  ) {
    super(code, message, hint);
  }
}

/** Turns a Problem with this code into a refusal of that kind. */
export function refuseAs(code: ReasonCode, kind: RefusalKind): (error: unknown) => never {
  return (error) => {
    const isMeant = error instanceof Problem && error.code === code;
    throw isMeant ? new Refusal(kind, error.message, error.hint, code) : error;
  };
}

/** `id` is that of a JSON-RPC request. Without one, the binding is HTTP+JSON. */
export type Binding = { id: string | number | null } | null;

function kindOf(error: unknown): RefusalKind {
  if (error instanceof Refusal) return error.kind;
  return KIND_OF_CODE[reasonOf(error).code] ?? 'UNSUPPORTED_OPERATION';
}

/** Its `metadata` is the same typed error that the CLI prints. */
export function errorBody(error: unknown, binding: Binding): object {
  const [reason, metadata] = [kindOf(error), reasonOf(error)];
  const [rpcCode, httpStatus, status] = KINDS[reason];
  const message = `${metadata.message}\n${metadata.hint}`.trim();
  const details = [{ '@type': ERROR_INFO_TYPE, reason, domain: A2A_ERROR_DOMAIN, metadata }];
  return binding
    ? { jsonrpc: '2.0', id: binding.id, error: { code: rpcCode, message, data: details } }
    : { error: { code: httpStatus, status, message, details } };
}

export function errorResponse(error: unknown, binding: Binding): Response {
  const [rpcCode, httpStatus] = KINDS[kindOf(error)];
  // JSON-RPC's own errors travel in a response that HTTP calls a success.
  const status = binding && rpcCode !== -32000 ? 200 : httpStatus;
  const headers = {
    ...(status === 401 && { 'WWW-Authenticate': 'Bearer realm="agents"' }),
    ...((status === 429 || status === 503) && { 'Retry-After': '5' }),
  };
  return Response.json(errorBody(error, binding), { status, headers });
}
