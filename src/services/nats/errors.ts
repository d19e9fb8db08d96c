import { ErrorCode, NatsError } from 'nats';

import { messageOf, Problem } from '../../domain/problem.js';

/** JetStream's own numbers. */
export const API_ERRORS = {
  noPeers: 10005,
  unavailable: 10008,
  notLeader: 10009,
  noConsumer: 10014,
  noMessage: 10037,
  noStream: 10059,
  wrongSequence: 10071,
  noReplicas: 10074,
  streamOffline: 10118,
} as const;

const UNANSWERED = new Set<string>([
  ErrorCode.Timeout,
  ErrorCode.NoResponders,
  ErrorCode.Disconnect,
  ErrorCode.JetStream408RequestTimeout,
]);
const DENIED = new Set<string>([
  ErrorCode.AuthorizationViolation,
  ErrorCode.BadAuthentication,
  ErrorCode.AuthenticationExpired,
  ErrorCode.BadCreds,
]);

export function isApiError(error: unknown, ...names: (keyof typeof API_ERRORS)[]): boolean {
  const code = error instanceof NatsError ? error.api_error?.err_code : undefined;
  return names.some((name) => API_ERRORS[name] === code);
}

export function isUnheard(error: unknown): boolean {
  return error instanceof NatsError && error.code === (ErrorCode.NoResponders as string);
}

/** A server is away, or a stream is choosing a leader. Whether the request took effect is unknown. */
export function isPassing(error: unknown): boolean {
  if (!(error instanceof NatsError)) return false;
  return error.api_error
    ? isApiError(error, 'unavailable', 'notLeader', 'streamOffline')
    : UNANSWERED.has(error.code);
}

/** Why a first connection failed. */
export function connectionProblem(error: unknown, where: string): Problem {
  const code = error instanceof NatsError ? error.code : '';
  const cause = messageOf((error as NatsError).chainedError ?? error);
  if (DENIED.has(code)) {
    return new Problem(
      'bad_input',
      `The NATS server at ${where} refuses this login: ${cause}.`,
      'Set NATS_TOKEN, or NATS_USER and NATS_PASSWORD, or NATS_CREDS to a credentials file.',
    );
  }
  if (/tls|ssl|certificate/i.test(`${code} ${cause}`)) {
    return new Problem(
      'bad_input',
      `There is no TLS connection to the NATS server at ${where}: ${cause}.`,
      'Check that it offers TLS, and set NATS_CA to the certificate that signed its own. If it wants one from you, set NATS_CERT and NATS_KEY.',
    );
  }
  return new Problem(
    'journal_failed',
    `The NATS server at ${where} does not answer: ${cause}.`,
    'Start it (nats-server --jetstream), or correct NATS_URL or `url` under [nats]. To run embedded, set NATS_URL to nothing.',
  );
}

/** Why a request failed for good. */
export function requestProblem(error: unknown, where: string): unknown {
  if (!(error instanceof NatsError)) return error;
  const denied = error.permissionContext;
  if (denied) {
    return new Problem(
      'journal_failed',
      `The NATS server at ${where} does not let this user ${denied.operation} on ${denied.subject}.`,
      'Log in as a user who may. docs/cluster.md lists what a host and a node need.',
    );
  }
  const hint = isApiError(error, 'noStream', 'noConsumer')
    ? 'Its store has been lost or moved. Put it back, or start anew with any command.'
    : 'See the server’s log, and its limits on storage. Then resume: finished work is kept.';
  return new Problem('journal_failed', `NATS at ${where} failed: ${error.message}.`, hint);
}
