import type { VNode } from 'preact';

import { count } from '../../domain/wording.js';
import type { PlanView, Violation } from '../../index.js';
import { canRetry } from '../model/status.js';
import { AskFirst } from '../parts/ask-first.js';
import { Trouble } from '../parts/states.js';
import { useDeed } from '../state/deed.js';
import { ask } from '../state/line.js';
import { Retry } from './redoing.js';

/** What can be done with the whole plan as it stands. Each is the operation of the same name. */
export function PlanActions({ plan }: { plan: PlanView }): VNode {
  const { id, state, reason_code, host_pid, branch, applied_commits, undo_commit } = plan;
  const deed = useDeed();
  const button = (label: string, name: 'plan.resume' | 'plan.suspend'): VNode => (
    <button
      key={name}
      disabled={deed.isBusy}
      onClick={() => void deed.run(() => ask(name, { plan: id }))}
    >
      {label}
    </button>
  );
  const [isOpen, isRunning] = [state !== 'TERMINATED', state === 'ACTIVE' && host_pid !== null];
  const isNew = state === 'CREATE' || reason_code === 'strategy_ready';
  const isReady = reason_code === 'ready_to_apply';
  const needsAnswer = reason_code === 'awaiting_approval' && plan.pending_approvals_total > 0;
  const cap = plan.guard_violations.find(isWideCap);
  const canResume =
    isOpen && !isRunning && !isNew && !isReady && !needsAnswer && reason_code !== 'nothing_passed';
  return (
    <div class="actions">
      <div class="buttons">
        {isRunning && button('Suspend', 'plan.suspend')}
        {isNew && <Execute key="execute" plan={plan} />}
        {canResume && (cap ? <RaiseCap plan={plan} cap={cap} /> : button('Resume', 'plan.resume'))}
        {canRetry(plan) && <Retry key="retry" plan={plan} label="Retry all" />}
        {isReady && <Apply key="apply" plan={plan} />}
        {isOpen && (
          <AskFirst
            key="cancel"
            label="Cancel plan"
            title="End this plan for good?"
            kind="danger"
            work={() => ask('plan.cancel', { plan: id })}
          >
            <p>
              Its workers stop, and nothing more is applied. To go on later, suspend it instead.
            </p>
          </AskFirst>
        )}
        {!isOpen && applied_commits.length > 0 && !undo_commit && (
          <AskFirst
            key="undo"
            label="Undo"
            title="Take this plan back?"
            kind="danger"
            work={() => ask('plan.undo', { plan: id })}
          >
            <p>A new commit on {branch} reverts what the plan has applied.</p>
          </AskFirst>
        )}
      </div>
      <Trouble problem={deed.problem} />
    </div>
  );
}

function Execute({ plan: { id } }: { plan: PlanView }): VNode {
  return (
    <AskFirst
      label="Execute"
      title="Run this plan?"
      kind="primary"
      work={({ hold }) => ask('plan.execute', { plan: id, ...(hold && { apply: false }) })}
    >
      <label class="choice">
        <input type="checkbox" name="hold" defaultChecked /> Stop before Apply, so that I can review
        the result
      </label>
    </AskFirst>
  );
}

function Apply({ plan }: { plan: PlanView }): VNode {
  const { id, branch, leaves, checked } = plan;
  const left = leaves.total - leaves.changed - leaves.unchanged;
  return (
    <AskFirst
      label="Apply"
      title={`Apply to ${branch}?`}
      kind="primary"
      work={() => ask('plan.apply', { plan: id })}
    >
      <p>
        The changes of {count(leaves.changed, 'leaf', 'leaves')} are committed.
        {left > 0 &&
          ` The work of ${count(left, 'other')} is left out: those that failed, and any leaf or step that needs them. It can be retried afterwards.`}
      </p>
      {!checked && <p class="caution">Nothing was checked: no required validation ran.</p>}
    </AskFirst>
  );
}

/** A cap of a path or a tool is an entry of a list, which the terminal's remedy names. */
function isWideCap({ limit, level }: Violation): boolean {
  return typeof limit === 'number' && level !== 'subplan' && level !== 'tool';
}

function RaiseCap({ plan, cap }: { plan: PlanView; cap: Violation }): VNode {
  const [table = '', key = ''] = cap.guard.split('.');
  const raise = (limit: number): Promise<PlanView> =>
    ask('plan.resume', { plan: plan.id, settings: { guards: { [table]: { [key]: limit } } } });
  return (
    <AskFirst
      label="Resume"
      title="Raise the cap, and go on"
      kind="primary"
      work={({ limit }) => raise(Number(limit))}
    >
      <label>
        guards.{cap.guard}, now {cap.limit}, for this plan alone
        <input
          name="limit"
          type="number"
          min={0}
          step="any"
          required
          defaultValue={String(Number(cap.limit) * 2)}
        />
      </label>
    </AskFirst>
  );
}
