/** The namespace whose refs keep a plan's commits from git's garbage collector. */
export function planRefs(planId: string): string {
  return `refs/cleveragents/${planId}`;
}

export function changeRef(planId: string, leafId: string, epoch: number): string {
  return `${planRefs(planId)}/changes/${leafId}-${epoch}`;
}

/** The folder of a ref that `changeRef` has named, and null for any other. */
export function changesFolderOf(ref: string): string | null {
  return /^refs\/cleveragents\/[^/]+\/changes(?=\/)/.exec(ref)?.[0] ?? null;
}
