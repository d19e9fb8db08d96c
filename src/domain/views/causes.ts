import { first, must } from '../collections.js';
import type { Cause } from '../records/causes.js';
import type { Tree } from '../records/tree.js';

const MAX_NAMED_LEAVES = 5;

export interface FailureReport {
  subplan_id: string;
  title: string;
  error: string;
  output: string;
  /** The change was a person's. */
  by_hand?: true;
}

/** Leaves that failed alike. `plan retry` and `plan correct` take its id. */
export interface CauseReport {
  id: string;
  summary: string;
  leaves: number;
  /** The titles of the first few. */
  titles: string[];
  example: FailureReport;
}

export function failureReportOf(tree: Tree, id: string): FailureReport {
  const { message, excerpt } = must(tree.record(id).failure);
  const { title, by_hand } = tree.leaf(id);
  return {
    subplan_id: id,
    title,
    error: message,
    output: excerpt,
    ...(by_hand && { by_hand: true }),
  };
}

export function causeReportOf(tree: Tree, { id, summary, leaves }: Cause): CauseReport {
  const named = first(leaves, MAX_NAMED_LEAVES);
  return {
    id,
    summary,
    leaves: leaves.size,
    titles: named.map((leafId) => tree.titleOf(leafId)),
    example: failureReportOf(tree, must(named[0])),
  };
}

/** The report of an earlier release has no causes, so there each failure stands for itself. */
export function causesOf(report: {
  causes?: CauseReport[];
  failures: FailureReport[];
}): CauseReport[] {
  return (
    report.causes ??
    report.failures.map((example) => {
      const { subplan_id: id, error: summary, title } = example;
      return { id, summary, leaves: 1, titles: [title], example };
    })
  );
}
