// A repository in memory. A tree maps each path to its text, and two changes to one file conflict.

export const ROOT = '/simulated/repository';
export const BRANCH = 'refs/heads/main';

/** The paths at which two trees differ. */
export function differences(from, to) {
  return [...new Set([...from.keys(), ...to.keys()])].filter(
    (path) => from.get(path) !== to.get(path),
  );
}

export const textOf = (tree) => [...tree].sort(([a], [b]) => (a < b ? -1 : 1)).join(';');

export class Git {
  #commits = new Map();
  /** The user has uncommitted work in the way of an Apply. */
  isDirty = false;
  /** The commit that each plan may move the branch to. Whoever gives up an Apply withdraws it. */
  permits = new Map();

  constructor(tree) {
    this.tip = this.commit(tree, null);
  }

  commit(tree, parent) {
    const id = (this.#commits.size + 1).toString(16).padStart(7, '0').padEnd(40, 'c');
    this.#commits.set(id, { tree, parent });
    return id;
  }

  treeOf(commit) {
    return this.#commits.get(commit).tree;
  }

  /** The commit and its ancestors, newest first. */
  logOf(commit) {
    return commit ? [commit, ...this.logOf(this.#commits.get(commit).parent)] : [];
  }

  changedPaths(from, to) {
    return differences(this.treeOf(from), this.treeOf(to));
  }

  /** `head` with what was done between `base` and `commit`. */
  merge(head, { base, commit }) {
    const [ours, before, after] = [head, base, commit].map((id) => this.treeOf(id));
    const paths = differences(before, after);
    const conflicts = paths.filter(
      (path) => ours.get(path) !== before.get(path) && ours.get(path) !== after.get(path),
    );
    return conflicts.length > 0 ? { conflicts } : { commit: this.restore(head, commit, paths) };
  }

  restore(head, source, paths) {
    const [tree, wanted] = [new Map(this.treeOf(head)), this.treeOf(source)];
    for (const path of paths) {
      if (wanted.has(path)) tree.set(path, wanted.get(path));
      else tree.delete(path);
    }
    return this.commit(tree, head);
  }
}

/** What the product takes for its `Repository`, in one process. */
export function repositoryFor(run, process) {
  const { git, dice, scenario, mishaps } = run;
  const lag = () => process.pause(dice.between(0, scenario.gitMs));
  const call =
    (work) =>
    async (...args) => {
      await lag();
      return work(...args);
    };
  const resolve = (name) => (name === 'HEAD' || name === BRANCH ? git.tip : name);
  const isAncestor = (commit, of) => git.logOf(of).includes(commit);
  return {
    root: ROOT,
    startingPoint: call(() => ({ ref: BRANCH, base: git.tip })),
    project: async () => 'simulated',
    currentRef: async () => BRANCH,
    tip: call(resolve),
    isAncestor: call(isAncestor),
    hasUncommittedWork: async () => git.isDirty,
    isPristine: async () => !git.isDirty,
    files: call((commit) =>
      [...git.treeOf(resolve(commit))].map(([path, text]) => ({ path, bytes: 9 * text.length })),
    ),
    paths: call((commit) => [...git.treeOf(resolve(commit)).keys()]),
    treeOf: async (commit) => commit,
    changedPaths: call((from, to) => git.changedPaths(from, resolve(to))),
    commitsBetween: call((base, head) => {
      const log = git.logOf(head);
      return log
        .slice(0, log.indexOf(base))
        .map((commit, at) => ({
          commit,
          isEmpty: git.changedPaths(log[at + 1], commit).length === 0,
        }))
        .reverse();
    }),
    compose: call((_, head, entries) => {
      mishaps.mayBreakGit();
      const result = { head, merged: [], conflicts: [] };
      for (const entry of entries) {
        const { commit, conflicts } = git.merge(result.head, entry);
        if (conflicts) result.conflicts.push({ entry, path: conflicts[0] });
        else result.merged.push(entry);
        result.head = commit ?? result.head;
      }
      return result;
    }),
    revert: call((tip, { before, after }) => git.merge(tip, { base: after, commit: before })),
    restore: call((tip, source, paths) => git.restore(tip, source, paths)),
    commitAsUser: call((planId, parent, drafts) => {
      const to = drafts.reduce((tip, { like }) => git.commit(git.treeOf(like), tip), parent);
      git.permits.set(planId, to);
      return to;
    }),
    async land({ from, to }, { planId, finishOnly }) {
      await lag();
      const isPermitted = git.permits.get(planId) === to;
      if (isPermitted && (finishOnly || git.isDirty)) git.permits.delete(planId);
      if (git.tip !== from && isAncestor(to, git.tip)) return { kind: 'landed', kept: [] };
      if (git.tip !== from || finishOnly) return { kind: 'missed' };
      if (git.isDirty) return { kind: 'blocked', obstacle: 'there is uncommitted work' };
      if (!isPermitted) return { kind: 'missed' };
      run.land(planId, to);
      mishaps.branchMoved(process);
      await lag();
      return { kind: 'landed', kept: [] };
    },
    keep: call(() => {}),
    tidy: async () => {},
    close: async () => {},
  };
}
