import { Problem } from '../problem.js';

/** The user that a home's own commands and its own token act as. */
export const LOCAL_USER = 'local';

export const RIGHTS = ['commands', 'paths', 'loosen', 'approve'] as const;
export type Right = (typeof RIGHTS)[number];

/** Someone who asks through a server. Whoever has the home itself is no caller, and may do anything. */
export interface Caller {
  user: string;
  rights: readonly Right[];
  /** The same for each repeat of one request. What the request makes gets its id from this. */
  request?: string;
}

/** A plan or a session. One that was made without a server has no owner. */
export interface Owned {
  owner?: string | null;
}

export const userOf = ({ owner }: Owned): string => owner ?? LOCAL_USER;

export function isVisibleTo(caller: Caller | undefined, owned: Owned): boolean {
  return !caller || caller.user === userOf(owned);
}

/** `deed` completes the sentence "You may not …". */
export function requireRights(
  caller: Caller | undefined,
  rights: readonly Right[],
  deed: string,
): void {
  const lacking = rights.filter((right) => caller && !caller.rights.includes(right));
  if (lacking.length === 0) return;
  const names = lacking.map((right) => `"${right}"`).join(' and ');
  const otherwise = lacking.includes('approve')
    ? 'A person can do it where the plan is kept: `agents plan …`, without --server.'
    : 'Use an action as it is, or have it changed where it is kept.';
  throw new Problem(
    'forbidden',
    `You may not ${deed}: that takes the right ${names}.`,
    `${otherwise} Rights are given there too, by --allow ${lacking.join(',')}`,
  );
}

export function checkRights(names: readonly string[]): Right[] {
  return names.map((name) => {
    const right = RIGHTS.find((one) => one === name);
    if (right) return right;
    throw new Problem('bad_input', `"${name}" is no right.`, `There are: ${RIGHTS.join(', ')}.`);
  });
}
