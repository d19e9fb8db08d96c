import { randomBytes } from 'node:crypto';

/** For an address or a header. It lasts as long as this process. */
export function newSecret(): string {
  return randomBytes(24).toString('base64url');
}
