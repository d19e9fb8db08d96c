import { unique } from '../collections.js';
import { companionsOf } from '../merging/entries.js';
import { leafState } from '../records/leaf.js';
import {
  groupState,
  type LeafStatus,
  type LifecycleState,
  type Tally,
} from '../records/lifecycle.js';
import type { PlanRecord } from '../records/plan.js';
import { describeFailure, type Leaf, type Subplan } from '../work.js';
import { standingOf, type Standing } from './standings.js';

/** What `plan tree` prints. */
export interface TreeNode {
  id: string;
  kind: 'plan' | 'group' | 'leaf';
  title: string;
  state: LifecycleState;
  outcome: string | null;
  /** Why it failed or, for a leaf that never started, which failed leaf it waits for. */
  error: string | null;
  /** Of a leaf: its state more closely. */
  standing?: Standing;
  files?: string[];
  outputs?: string[];
  needs?: string[];
  risky?: boolean;
  children: TreeNode[];
}

const OUTCOMES: Partial<Record<LeafStatus, string>> = {
  changed: 'completed',
  unchanged: 'unchanged',
  cancelled: 'cancelled',
};

export function treeOf(record: PlanRecord): TreeNode {
  const { id, goal, status } = record;
  const error = status.state === 'ERRORED' ? (status.reason?.message ?? null) : null;
  const children = nodesOf(record);
  const { state, outcome } = status;
  return { id, kind: 'plan', title: goal, state, outcome, error, children };
}

/** The plan's children. Nothing under a plan is ACTIVE unless the plan is. */
function nodesOf(plan: PlanRecord): TreeNode[] {
  const { tree, status } = plan;
  const blockers = blockersOf(plan);
  const shown = (state: LifecycleState): LifecycleState =>
    state === 'ACTIVE' && status.state !== 'ACTIVE' ? 'SUSPENDED' : state;

  const leafNode = ({ id, kind, title, files, products, needs, risky }: Leaf): TreeNode => {
    const record = tree.record(id);
    const blocker = blockers.get(id);
    const violation = plan.violations.find(({ subplan_id }) => subplan_id === id);
    const halted = violation ? `halted by guards.${violation.guard}` : null;
    const waiting = blocker ? `waits for ${blocker.title}, which failed` : halted;
    const error =
      record.status === 'failed' && record.failure ? describeFailure(record.failure) : waiting;
    const state = plan.approvals.pending.has(id) ? 'SUSPENDED' : shown(leafState(record));
    const outcome = OUTCOMES[record.status] ?? null;
    const outputs = unique(products.flatMap((product) => product.outputs));
    const more = { standing: standingOf(plan, id), files, outputs, needs, risky };
    return { id, kind, title, state, outcome, error, ...more, children: [] };
  };

  const node = (subplan: Subplan): TreeNode => {
    if (subplan.kind === 'leaf') return leafNode(subplan);
    const { id, kind, title } = subplan;
    const tally = tree.tallyOf(id);
    const state = shown(groupState(tally));
    const outcome = state === 'TERMINATED' ? groupOutcome(tally) : null;
    return {
      id,
      kind,
      title,
      state,
      outcome,
      error: null,
      children: tree.childrenOf(id).map(node),
    };
  };
  return tree.childrenOf(null).map(node);
}

function groupOutcome({ cancelled, changed }: Tally): string {
  if (cancelled > 0) return 'cancelled';
  return changed > 0 ? 'completed' : 'unchanged';
}

/** For each leaf that cannot go on, the failed leaf that it or its group needs, directly or not. */
export function blockersOf(plan: PlanRecord): Map<string, Leaf> {
  const { tree } = plan;
  const isWaiting = (id: string): boolean =>
    ['queued', 'submitted'].includes(tree.record(id).status);
  const dependents = tree.dependentsAmong(tree.leaves.filter(({ id }) => isWaiting(id)));
  const blockers = new Map([...tree.failed].map((id) => [id, tree.leaf(id)]));
  const entries = new Set<readonly string[]>();
  // A Map's iterator also visits the entries that are added on the way.
  for (const [id, blocker] of blockers) {
    const companions = companionsOf(plan, id);
    const held = entries.has(companions) ? [] : companions.filter(isWaiting);
    entries.add(companions);
    for (const other of [...held, ...(dependents.get(id) ?? [])]) {
      if (!blockers.has(other)) blockers.set(other, blocker);
    }
  }
  return blockers;
}
