import { ErrorCode, NatsError } from 'nats';

/** JetStream's own numbers. */
const API_ERRORS = {
  accountFull: 10002,
  noPeers: 10005,
  unavailable: 10008,
  notLeader: 10009,
  noConsumer: 10014,
  serverFull: 10023,
  tooManyConsumers: 10026,
  tooManyStreams: 10027,
  noMessage: 10037,
  noJetStream: 10039,
  noStream: 10059,
  overlap: 10065,
  wrongSequence: 10071,
  noReplicas: 10074,
  sizeRequired: 10113,
  streamOffline: 10118,
  /** These three are from servers of 2.11 and later. The first write with this id is not stored yet. */
  idInFlight: 10158,
  /** It reads like `wrongSequence`, but the write in the way may be an earlier try, or may yet fail. */
  subjectInFlight: 10164,
  tooManyRequests: 10167,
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

export const isDenial = (code: unknown): boolean => DENIED.has(String(code));

export function isUnheard(error: unknown): boolean {
  return error instanceof NatsError && error.code === (ErrorCode.NoResponders as string);
}

/** A server is away, or a stream is busy or is choosing a leader. Whether the request took effect is unknown. */
export function isPassing(error: unknown): boolean {
  if (!(error instanceof NatsError)) return false;
  return error.api_error
    ? isApiError(error, 'unavailable', 'notLeader', 'streamOffline') ||
        isApiError(error, 'idInFlight', 'subjectInFlight', 'tooManyRequests')
    : UNANSWERED.has(error.code);
}
