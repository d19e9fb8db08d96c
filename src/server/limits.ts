export const MAX_BODY_BYTES = 2 ** 20;
export const MAX_NESTING_LEVELS = 32;
/** A stream and a request that waits for a plan both count, for as long as they are open. */
export const MAX_OPEN_REQUESTS_PER_USER = 512;
export const MAX_OPEN_REQUESTS = 2048;
/** For a request's head and body to arrive. */
export const REQUEST_TIMEOUT_MS = 30_000;
