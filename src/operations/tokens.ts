import { checkRights, type Right } from '../domain/access/caller.js';
import { must, unique } from '../domain/collections.js';
import { checkName, resolveId } from '../domain/ids.js';
import type { Grant } from '../services/config/tokens.js';
import type { Context } from './context.js';

/** Makes a token with which `user` can call this home's server. Only its hash is kept. */
export async function create(
  context: Context,
  user: string,
  { rights = [] }: { rights?: readonly Right[] } = {},
): Promise<Grant & { token: string }> {
  checkName('a user', user);
  return context.tokens.add(user.normalize(), unique(checkRights(rights)));
}

export function list(context: Context): Promise<Grant[]> {
  return context.tokens.list();
}

/** It holds from the next request on. The user's plans stay, and go on. */
export async function revoke(context: Context, prefix: string): Promise<Grant> {
  const grants = await context.tokens.list();
  const ids = grants.map(({ id }) => id);
  const id = resolveId(prefix, ids, { noun: 'token', hint: 'List them: agents token list' });
  await context.tokens.remove(id);
  return must(grants.find((grant) => grant.id === id));
}
