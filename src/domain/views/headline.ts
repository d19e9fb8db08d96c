import { count, listSome, shortCommit } from '../wording.js';
import type { PlanReport } from './report.js';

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

/** Whether the work may be trusted. Counts of runs do not say, since failed runs find the bad changes. */
export function verdictOf(plan: PlanReport): [Tone, string] {
  const { checked, reason_code, result_commit, leaves } = plan;
  if (reason_code === 'baseline_failed') return ['bad', 'It fails before any change.'];
  if (reason_code === 'final_failed') return ['bad', 'The result fails a final validation.'];
  if (!checked) return ['warning', 'Nothing is checked: no required validation judges the work.'];
  if (leaves.changed === 0) return ['neutral', 'No change has passed so far.'];
  return result_commit !== null || reason_code === 'ready_to_apply'
    ? ['good', 'The result passes all required validations.']
    : ['neutral', 'What is merged so far has passed. The result is not final.'];
}
