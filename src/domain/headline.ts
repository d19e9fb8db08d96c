import type { PlanReport } from './views/report.js';
import { count, listSome, shortCommit } from './wording.js';

export type Tone = 'good' | 'neutral' | 'warning' | 'bad';

/** Where a plan stands, in a sentence. */
export function headlineOf(plan: PlanReport & { host_pid: number | null }): [Tone, string] {
  const { state, outcome, branch, result_commit, undo_commit, host_pid, reason, branches } = plan;
  if (undo_commit)
    return ['warning', `Taken back on ${branch}, by commit ${shortCommit(undo_commit)}.`];
  if (result_commit) {
    const where =
      branches.length > 0
        ? `as ${count(branches.length, 'new branch', 'new branches')}. ${branch} is as it was.`
        : `to ${branch}, as ${commitsText(plan)}.`;
    return outcome === 'partial'
      ? ['warning', `Partly applied ${where}`]
      : ['good', `Applied ${where}`];
  }
  if (outcome === 'unchanged') return ['good', 'Nothing to change, so nothing was applied.'];
  if (state === 'CREATE') return ['neutral', 'Created, and not started.'];
  if (state !== 'ACTIVE') return [state === 'ERRORED' ? 'bad' : 'warning', String(reason)];
  return host_pid
    ? ['neutral', `Running in process ${host_pid}.`]
    : ['warning', 'Stopped short. Finished work is kept.'];
}

export function commitsText({ applied_commits: commits }: PlanReport): string {
  return `${commits.length === 1 ? 'commit' : 'commits'} ${listSome(commits.map(shortCommit))}`;
}
