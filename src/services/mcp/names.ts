import { digestOf } from '../../domain/digest.js';

const MAX_NAME_CHARS = 64;
const HASH_CHARS = 8;

/** A name that providers take. One that has to change gets a hash of what it was, and so depends on no other. */
export function legalName(name: string, illegal: RegExp, prefix = ''): string {
  const legal = prefix + name.replace(illegal, '_');
  if (name !== '' && legal === prefix + name && legal.length <= MAX_NAME_CHARS) return legal;
  const hash = digestOf(name, HASH_CHARS);
  return `${legal.slice(0, MAX_NAME_CHARS - HASH_CHARS - 1)}_${hash}`;
}
