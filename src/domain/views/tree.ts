import { pushTo } from '../collections.js';
import { leafState, type LeafStatus } from '../records/leaf.js';
import type { LifecycleState } from '../records/lifecycle.js';
import type { PlanRecord } from '../records/plan.js';
import { totalOf, type Tally, type Tree } from '../records/tree.js';
import { describeFailure, type Leaf, type Subplan } from '../work.js';

/** What `plan tree` prints. */
export interface TreeNode {
  id: string;
  kind: 'plan' | 'group' | 'leaf';
  title: string;
  state: LifecycleState;
  outcome: string | null;
  /** Why it failed or, for a leaf that never started, which failed leaf it waits for. */
  error: string | null;
  files?: string[];
  needs?: string[];
  risky?: boolean;
  children: TreeNode[];
}

const OUTCOMES: Partial<Record<LeafStatus, string>> = {
  changed: 'completed',
  unchanged: 'unchanged',
  cancelled: 'cancelled',
};

export function treeOf({ id, goal, status, tree }: PlanRecord): TreeNode {
  const error = status.state === 'ERRORED' ? (status.reason?.message ?? null) : null;
  const children = nodesOf(tree, status.state === 'ACTIVE');
  const { state, outcome } = status;
  return { id, kind: 'plan', title: goal, state, outcome, error, children };
}

/** The plan's children. Nothing under a plan is ACTIVE unless the plan is. */
export function nodesOf(tree: Tree, isPlanActive: boolean): TreeNode[] {
  const blockers = blockersOf(tree);
  const shown = (state: LifecycleState): LifecycleState =>
    state === 'ACTIVE' && !isPlanActive ? 'SUSPENDED' : state;

  const leafNode = ({ id, kind, title, files, needs, risky }: Leaf): TreeNode => {
    const record = tree.record(id);
    const blocker = blockers.get(id);
    const waiting = blocker ? `waits for ${blocker.title}, which failed` : null;
    const error =
      record.status === 'failed' && record.failure ? describeFailure(record.failure) : waiting;
    const [state, outcome] = [shown(leafState(record)), OUTCOMES[record.status] ?? null];
    return { id, kind, title, state, outcome, error, files, needs, risky, children: [] };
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

/** A group's state follows from its leaves, so no crash can leave the two at odds. */
export function groupState(tally: Tally): LifecycleState {
  if (tally.running + tally.submitted > 0) return 'ACTIVE';
  if (tally.failed > 0) return 'ERRORED';
  if (tally.queued === 0) return 'TERMINATED';
  return tally.queued === totalOf(tally) ? 'CREATE' : 'SUSPENDED';
}

function groupOutcome({ cancelled, changed }: Tally): string {
  if (cancelled > 0) return 'cancelled';
  return changed > 0 ? 'completed' : 'unchanged';
}

/** For each queued leaf that cannot start, the failed leaf that it needs, directly or not. */
function blockersOf(tree: Tree): Map<string, Leaf> {
  const dependents = new Map<string, string[]>();
  for (const { id, needs } of tree.leavesWhere((s) => s === 'queued' || s === 'submitted')) {
    for (const need of needs) pushTo(dependents, need, id);
  }
  const blockers = new Map([...tree.failed].map((id) => [id, tree.leaf(id)]));
  // A Map's iterator also visits the entries that are added on the way.
  for (const [id, blocker] of blockers) {
    for (const dependent of dependents.get(id) ?? []) blockers.set(dependent, blocker);
  }
  return blockers;
}
