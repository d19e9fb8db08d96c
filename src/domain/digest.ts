import { createHash } from 'node:crypto';

/** The first hex digits of a text's SHA-256. Stored ids and keys are made of them, so it cannot change. */
export function digestOf(text: string, digits = 64): string {
  return createHash('sha256').update(text).digest('hex').slice(0, digits);
}
