/** A plan as the subjects name it. A plan that moves to another session goes on under that one. */
export interface Address {
  session: string;
  plan: string;
}

export const ANY = '*';
export const ANY_PLAN: Address = { session: ANY, plan: ANY };

/** Validations have a queue of their own, so that none waits behind a thousand attempts. */
export const LANES = ['attempt', 'validation'] as const;
export type Lane = (typeof LANES)[number];

/** Commits that every node needs, and those that only a later host does. */
export type CommitKind = 'ground' | 'change';

const under =
  (name: string) =>
  ({ session, plan }: Address, type: string): string =>
    `agents.${name}.${session}.${plan}.${type === ANY ? ANY : type.replace(/[^\w:-]/g, '_')}`;

/** Every subject that the product uses. docs/cluster-protocol.md says what travels on each. */
export const subjects = {
  event: under('events'),
  lifecycle: under('lifecycle'),
  job: under('jobs'),
  work: (lane: Lane | typeof ANY, { session, plan }: Address): string =>
    `agents.work.${lane}.${session}.${plan}`,
  command: (plan: string): string => `agents.commands.${plan}`,
  journal: (kind: string, id: string): string => `agents.journal.${kind}.${id}`,
  body: (plan: string, id: string): string => `agents.bodies.${plan}.${id}`,
  memory: (scope: string, id: string): string => `agents.bodies.memory-${scope}.${id}`,
  commits: (plan: string, kind: CommitKind | typeof ANY): string =>
    `agents.commits.${plan}.${kind}`,
  holder: (token: string): string => `agents.holders.${token}`,
  nodes: 'agents.nodes',
  unreadable: 'agents.unreadable',
};
