import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

import { count } from '../../domain/wording.js';
import type { Approval, PlanView } from '../../index.js';
import { AskFirst } from '../parts/ask-first.js';
import { Awaited, Empty, Trouble } from '../parts/states.js';
import { Unfolding } from '../parts/unfolding.js';
import { useAnswer } from '../state/answer.js';
import { useDeed } from '../state/deed.js';
import { ask } from '../state/line.js';
import { hrefOf } from '../state/route.js';
import { Patch } from './diff.js';
import { Correct } from './redoing.js';

export function Inbox({ plan }: { plan: PlanView }): VNode {
  const { id, pending_approvals: approvals, pending_approvals_total: total } = plan;
  // The button that had the focus has gone with its approval.
  const before = useRef(total);
  useLayoutEffect(() => {
    if (total < before.current && document.activeElement === document.body)
      document
        .querySelector<HTMLElement>('article, [role=tab][aria-selected=true]:not(:has(.count))')
        ?.focus();
    before.current = total;
  }, [total]);
  if (total === 0)
    return (
      <Empty title="Nothing waits for you">
        What the profile {plan.profile.name} wants approved shows up here.
      </Empty>
    );
  return (
    <>
      {total > 1 && (
        <div class="toolbar">
          <span>
            {count(total, 'approval')} to answer
            {total > approvals.length && `, of which these are the first ${approvals.length}`}
          </span>
          <AskFirst
            label="Approve all"
            title="Approve all that are pending?"
            work={() => ask('plan.approve', { plan: id, all: true })}
          >
            <p>That is {total} now, and any more that come before you confirm.</p>
          </AskFirst>
        </div>
      )}
      {approvals.map((approval) => (
        <Question key={approval.id} plan={plan} approval={approval} />
      ))}
    </>
  );
}

function Question({ plan, approval }: { plan: PlanView; approval: Approval }): VNode {
  const { id, summary, subplan_id: subplan, command = approval.arguments, diff } = approval;
  const [about, deed] = [{ plan: plan.id, approval: id }, useDeed()];
  return (
    <article class="card item" aria-label={summary} tabIndex={-1}>
      <header>
        <h3>{summary}</h3>
        <div class="buttons">
          <button
            class="primary"
            disabled={deed.isBusy}
            onClick={() => void deed.run(() => ask('plan.approve', about))}
          >
            Approve
          </button>
          {subplan && (
            <AskFirst
              label="Approve alike"
              title="Approve all like this, now and later?"
              work={() => ask('plan.approve', { ...about, alike: true })}
            >
              <p>
                This plan will not ask again about: <code>{approval.kind}</code>
              </p>
            </AskFirst>
          )}
          <AskFirst
            label="Reject"
            title="Reject this?"
            kind="danger"
            work={({ reason }) => ask('plan.reject', { ...about, reason })}
          >
            <label>
              Why, for the record and for an agent's next try
              <textarea name="reason" rows={3} />
            </label>
          </AskFirst>
          {subplan && <Correct plan={plan} target={{ id: subplan, title: 'the leaf that asks' }} />}
        </div>
      </header>
      <small>
        <code>{id}</code> ·{' '}
        <a href={hrefOf({ plan: plan.id, tab: 'tree', subplan: subplan ?? undefined })}>
          See it in the tree
        </a>
      </small>
      <Trouble problem={deed.problem} />
      {command && (
        <pre class="output" tabIndex={0}>
          {command}
        </pre>
      )}
      {diff && <Unfolding summary="The change">{() => <Review {...about} />}</Unfolding>}
    </article>
  );
}

function Review(about: { plan: string; approval: string }): VNode {
  return (
    <Awaited answer={useAnswer('plan.review', about)}>
      {({ patch }) => <Patch text={patch ?? ''} />}
    </Awaited>
  );
}
