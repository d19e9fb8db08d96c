import type { VNode } from 'preact';

import { sum } from '../../domain/collections.js';
import { headlineOf } from '../../domain/views/headline.js';
import { count } from '../../domain/wording.js';
import type { PlanView } from '../../index.js';
import { dateText } from '../model/text.js';
import { Status } from '../parts/standing.js';
import { hrefOf } from '../state/route.js';
import { PlanActions } from './plan-actions.js';

const SHORT_GOAL_CHARS = 80;

/** What the plan is, what has come of it, and what it needs. */
export function Heading({ plan }: { plan: PlanView }): VNode {
  const { id, goal, repository, branch, profile, created_at, follows, follow_up, next_step } = plan;
  const { pending_approvals_total: asking, leaves, causes } = plan;
  const [tone, headline] = headlineOf(plan);
  const listed = sum(causes, (cause) => cause.leaves);
  const kinds = `${listed < leaves.failed ? 'over ' : ''}${count(causes.length, 'cause')}`;
  return (
    <section class="heading" aria-label="Plan">
      <div class="title">
        <div>
          <h1>{goal}</h1>
          <small>
            <code>{id}</code> · {repository}
            {branch && ` on ${branch}`} · {profile.name} · {dateText(created_at)}
          </small>
          {(goal.length > SHORT_GOAL_CHARS || goal.includes('\n')) && (
            <details>
              <summary>The goal in full</summary>
              <p class="whole-goal">{goal}</p>
            </details>
          )}
        </div>
        <PlanActions plan={plan} />
      </div>
      <div class={`standing ${tone}`}>
        <span role="status">
          <Status plan={plan} />
        </span>
        <p>{headline}</p>
        {asking > 0 && (
          <a href={hrefOf({ plan: id, tab: 'inbox' })}>{count(asking, 'approval')} to answer</a>
        )}
        {leaves.failed > 0 && (
          <a href={hrefOf({ plan: id, tab: 'failures' })}>
            {count(leaves.failed, 'failure')}, {kinds}
          </a>
        )}
        {follows && <a href={hrefOf({ plan: follows })}>The plan before</a>}
        {follow_up && <a href={hrefOf({ plan: follow_up })}>The follow-up plan</a>}
        {next_step && (
          <details>
            <summary>In a terminal</summary>
            <pre>{next_step}</pre>
          </details>
        )}
      </div>
    </section>
  );
}
