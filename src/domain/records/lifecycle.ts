/** The top-level states of every session, plan and subplan. */
export const LIFECYCLE = ['CREATE', 'ACTIVE', 'SUSPENDED', 'ERRORED', 'TERMINATED'] as const;
export type LifecycleState = (typeof LIFECYCLE)[number];
