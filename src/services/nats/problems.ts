// The words for what has gone wrong with a server.
import { ErrorCode, NatsError } from 'nats';

import { messageOf, Problem } from '../../domain/problem.js';
import type { NatsAccess } from '../../domain/settings/nats.js';
import { isApiError, isDenial } from './errors.js';

const ACCESS_PAGE = 'docs/cluster-access.md';

/** Why a first connection failed. `isTrusted` says that the server's certificate had passed. */
export function connectionProblem(error: unknown, access: NatsAccess, isTrusted: boolean): Problem {
  const server = `The NATS server at ${access.servers.join(', ')}`;
  const inner = (error as Partial<NatsError> | undefined)?.chainedError ?? error;
  const { code = '', reason } = Object(inner) as { code?: string; reason?: string };
  const isSilent = code === (ErrorCode.Timeout as string);
  const cause = isSilent ? 'it timed out' : (reason ?? messageOf(inner)).replace(/[\s:.]+$/, '');
  if (isDenial(code)) return loginProblem(server, access);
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
  if (isApiError(error, 'accountFull', 'serverFull')) {
    return new Problem(
      'journal_failed',
      `NATS at ${where} has no room: ${error.message}.`,
      'Free some with `agents plan prune`, or raise its limit on storage, and restart a server before 2.9.15. Then resume: finished work is kept.',
    );
  }
  return new Problem(
    'journal_failed',
    `NATS at ${where} failed: ${error.message}.`,
    hintFor(error),
  );
}

function hintFor(error: NatsError): string {
  if (isApiError(error, 'noStream', 'noConsumer'))
    return 'Its store has been lost or moved. Put it back, or start anew with any command.';
  if (isApiError(error, 'tooManyStreams', 'tooManyConsumers'))
    return 'Raise the account’s limits: it needs 8 streams and 2 consumers.';
  if (isApiError(error, 'sizeRequired'))
    return 'A journal has no bound of its own. Use an account without max_bytes_required.';
  return 'See the server’s log, and its limits on storage. Then resume: finished work is kept.';
}
