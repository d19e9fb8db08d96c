import type { VNode } from 'preact';

import { count } from '../../domain/wording.js';
import type { PlanView } from '../../index.js';
import { canCorrect, canRetry } from '../model/status.js';
import { Awaited, Empty } from '../parts/states.js';
import { useAnswer } from '../state/answer.js';
import type { Result } from '../state/line.js';
import { hrefOf } from '../state/route.js';
import { Correct, Retry } from './redoing.js';

const ALWAYS_LISTED_LEAVES = 8;

export function Failures({ plan }: { plan: PlanView }): VNode {
  const answer = useAnswer(
    'causes',
    { plan: plan.id },
    { version: JSON.stringify(plan.causes) + plan.leaves.failed },
  );
  const hasOwn = plan.reason_code === 'final_failed' || plan.reason_code === 'baseline_failed';
  return (
    <>
      {hasOwn && <OwnFailure plan={plan} />}
      <Awaited answer={answer}>
        {(causes) =>
          causes.length === 0 && !hasOwn ? (
            <Empty title="No leaf has failed">
              Failures that are alike are listed here as one problem.
            </Empty>
          ) : (
            causes.map((cause) => <Cause key={cause.id} plan={plan} cause={cause} />)
          )
        }
      </Awaited>
    </>
  );
}

/** That of the baseline, or of the whole result with the leaves that its output points to. */
function OwnFailure({ plan }: { plan: PlanView }): VNode {
  const [title, ...output] = (plan.reason ?? '').split('\n');
  return (
    <article class="card item" aria-label={title}>
      <h3>{title}</h3>
      <pre class="output" tabIndex={0}>
        {output.join('\n')}
      </pre>
      {plan.suspects.map(({ subplan_id: id, title }) => (
        <div key={id} class="toolbar">
          <a href={hrefOf({ plan: plan.id, tab: 'tree', subplan: id })}>{title}</a>
          <Retry plan={plan} target={{ id, title }} />
          <Correct plan={plan} target={{ id, title }} />
        </div>
      ))}
    </article>
  );
}

function Cause({ plan, cause }: { plan: PlanView; cause: Result<'causes'>[number] }): VNode {
  const { id, summary, leaves, example, listed } = cause;
  const amount = count(leaves, 'leaf', 'leaves');
  const target = { id, title: `the ${amount} of this cause` };
  const links = listed.map((leaf) => (
    <li key={leaf.id}>
      <a href={hrefOf({ plan: plan.id, tab: 'tree', subplan: leaf.id })}>{leaf.title}</a>
    </li>
  ));
  return (
    <article class="card item" aria-label={summary}>
      <header>
        <span class="status bad">{amount}</span>
        <h3>{summary}</h3>
        <div class="buttons">
          {canRetry(plan) && <Retry plan={plan} target={target} />}
          {canCorrect(plan) && <Correct plan={plan} target={target} />}
        </div>
      </header>
      <small>
        <code>{id}</code> · as in {example.title}:
      </small>
      <pre class="output" tabIndex={0}>
        {[example.error, example.output].join('\n').trim()}
      </pre>
      <ul class="names">{links.slice(0, ALWAYS_LISTED_LEAVES)}</ul>
      {leaves > ALWAYS_LISTED_LEAVES && (
        <details>
          <summary>{leaves - ALWAYS_LISTED_LEAVES} more</summary>
          <ul class="names">
            {links.slice(ALWAYS_LISTED_LEAVES)}
            {leaves > links.length && <li>and {leaves - links.length} more in the tree</li>}
          </ul>
        </details>
      )}
    </article>
  );
}
