import { ErrorCode, NatsError } from 'nats';

import { messageOf, Problem } from '../../domain/problem.js';
import type { NatsAccess } from '../../domain/settings/nats.js';

/** JetStream's own numbers. */
export const API_ERRORS = {
  noPeers: 10005,
  unavailable: 10008,
  notLeader: 10009,
  noConsumer: 10014,
  noMessage: 10037,
  noJetStream: 10039,
  noStream: 10059,
  overlap: 10065,
  wrongSequence: 10071,
  noReplicas: 10074,
  streamOffline: 10118,
} as const;

const ACCESS_PAGE = 'docs/cluster-access.md';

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

export const isDenial = (code: unknown): boolean => DENIED.has(String(code));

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

/** Why a first connection failed. `isTrusted` says that the server's certificate had passed. */
export function connectionProblem(error: unknown, access: NatsAccess, isTrusted: boolean): Problem {
  const server = `The NATS server at ${access.servers.join(', ')}`;
  const inner = (error as Partial<NatsError> | undefined)?.chainedError ?? error;
  const { code = '', reason } = Object(inner) as { code?: string; reason?: string };
  const isSilent = code === (ErrorCode.Timeout as string);
  const cause = isSilent ? 'it timed out' : (reason ?? messageOf(inner)).replace(/[\s:.]+$/, '');
  if (DENIED.has(code)) return loginProblem(server, access);
  if (code === (ErrorCode.ServerOptionNotAvailable as string)) {
    return new Problem(
      'bad_input',
      `${server} does not offer TLS, so nothing was sent to it.`,
      'Give it a certificate. Or, for plain text, write nats:// and set neither NATS_CA nor NATS_CERT.',
    );
  }
  // In TLS 1.3 the refusal comes after the handshake, where the client overlooks it.
  if (isTrusted && (isSilent || /ALERT|ECONNRESET/.test(code))) {
    return new Problem(
      'bad_input',
      `${server} breaks off after the TLS handshake. It likely wants a client certificate that it trusts.`,
      'Set NATS_CERT to one that its CA has signed, and NATS_KEY to the key. The server’s log has the reason.',
    );
  }
  if (/tls|ssl|cert|signature/i.test(code)) {
    const hint = code.includes('ALTNAME')
      ? 'Call the server by a name that is in its certificate.'
      : 'Set NATS_CA to the certificate that signed the server’s, and check that neither has expired.';
    return new Problem('bad_input', `${server} is not trusted over TLS: ${cause}.`, hint);
  }
  return new Problem(
    'journal_failed',
    `${server} does not answer: ${cause}.`,
    'Start it (nats-server --jetstream), or correct NATS_URL or `url` under [nats]. To run embedded, set NATS_URL to nothing.',
  );
}

/** The server gives no reason, so this says which login it was. */
function loginProblem(server: string, { credentials, token, user, password }: NatsAccess): Problem {
  const refuses = (what: string, hint: string): Problem =>
    new Problem('bad_input', `${server} refuses ${what}.`, `${hint} See ${ACCESS_PAGE}.`);
  if (credentials)
    return refuses(
      `the credentials in ${credentials}`,
      'They may have expired, or be for another server. Set NATS_CREDS to a file that it accepts.',
    );
  if (token) return refuses('the token', 'Correct NATS_TOKEN, or the token in NATS_URL.');
  if (user && password)
    return refuses(
      `the user "${user}" with this password`,
      'Correct NATS_USER and NATS_PASSWORD, or the login in NATS_URL.',
    );
  if (user) return refuses(`the user "${user}" without a password`, 'Set NATS_PASSWORD.');
  if (password) return refuses('a password without a user', 'Set NATS_USER.');
  return refuses(
    'a client without a login',
    'Set NATS_TOKEN, or NATS_USER and NATS_PASSWORD, or NATS_CREDS to a credentials file.',
  );
}

/** Why a request failed for good. */
export function requestProblem(error: unknown, where: string): unknown {
  if (!(error instanceof NatsError)) return error;
  const denied = error.permissionContext;
  if (denied) {
    const first = /^\$JS\.API\.STREAM\.(INFO|CREATE)\.AGENTS_JOURNAL$/.test(denied.subject)
      ? ' On a new server, first run `agents doctor` as a host, which makes the streams.'
      : '';
    return new Problem(
      'journal_failed',
      `The NATS server at ${where} does not let this user ${denied.operation} on ${denied.subject}.`,
      `Log in as a user who may: ${ACCESS_PAGE} lists what a host and a node need.${first}`,
    );
  }
  if (isApiError(error, 'noJetStream')) {
    const message = `The NATS server at ${where} gives this user’s account no JetStream.`;
    return new Problem('bad_input', message, 'Enable JetStream for the account.');
  }
  const hint = isApiError(error, 'noStream', 'noConsumer')
    ? 'Its store has been lost or moved. Put it back, or start anew with any command.'
    : 'See the server’s log, and its limits on storage. Then resume: finished work is kept.';
  return new Problem('journal_failed', `NATS at ${where} failed: ${error.message}.`, hint);
}
