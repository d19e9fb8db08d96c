import { randomBytes } from 'node:crypto';

import type { Caller } from './access/caller.js';
import { digestOf } from './digest.js';
import { Problem } from './problem.js';
import { listSome } from './wording.js';

/** The id of a new plan or session. */
export function newId(): string {
  return randomBytes(6).toString('hex');
}

/** The id of what a request makes. A repeat of the request gets the same, and so makes no second one. */
export function idFor(caller: Caller | undefined, what: string): string {
  if (caller?.request === undefined) return newId();
  const seed = JSON.stringify([caller.user, caller.request, what]);
  return digestOf(seed, 12);
}

/** The one id that `prefix` names. `hint` says where the user can look the ids up. */
export function resolveId(
  prefix: string,
  ids: readonly string[],
  { noun, hint }: { noun: string; hint: string },
): string {
  const matches = prefix === '' ? [] : ids.filter((id) => id.startsWith(prefix.toLowerCase()));
  if (matches.length > 1) {
    const message = `"${prefix}" could mean more than one ${noun}: ${listSome(matches)}.`;
    throw new Problem('bad_input', message, 'Give more of the id.');
  }
  if (matches[0] === undefined) {
    throw new Problem('not_found', `There is no ${noun} "${prefix}".`, hint);
  }
  return matches[0];
}

/**
 * The id of a plan's nth subplan. Multiplying by an odd number permutes the 32-bit integers, so
 * ids never collide, and they differ early enough for a short prefix to name one.
 */
export function subplanId(index: number): string {
  return (Math.imul(index + 1, 0x9e3779b1) >>> 0).toString(16).padStart(8, '0');
}

/** Actions and resources become file names and table keys, so their names stay plain. */
export function checkName(noun: string, name: string): void {
  if (/^[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]{0,63}$/u.test(name)) return;
  throw new Problem(
    'bad_input',
    `"${name}" cannot be the name of ${noun}.`,
    'Use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit.',
  );
}
