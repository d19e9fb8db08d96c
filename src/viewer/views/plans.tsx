import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';

import { numberText } from '../../domain/views/amounts.js';
import { count } from '../../domain/wording.js';
import type { PlanView } from '../../index.js';
import { dateText } from '../model/text.js';
import { Bar, countsOf, Status } from '../parts/standing.js';
import { Awaited, Empty } from '../parts/states.js';
import { useAnswer } from '../state/answer.js';
import { hrefOf } from '../state/route.js';

const REFRESH_MS = 3000;
const PAGE_PLANS = 100;

export function Plans(): VNode {
  const [[version, refresh], [most, setMost]] = [useState(0), useState(PAGE_PLANS)];
  useEffect(() => {
    document.title = 'Plans · agents';
    const timer = setInterval(() => document.hidden || refresh((last) => last + 1), REFRESH_MS);
    return () => clearInterval(timer);
  }, []);
  return (
    <section class="plans">
      <h1>Plans</h1>
      <Awaited answer={useAnswer('plan.list', {}, { version })}>
        {(plans) =>
          plans.length === 0 ? (
            <Empty title="No plans yet">
              Start one with <code>agents run "GOAL"</code>, and it will show up here.
            </Empty>
          ) : (
            <>
              <table class="card">
                <thead>
                  <tr>
                    {['Goal', 'Status', 'Leaves', 'Changed', 'Created'].map((name) => (
                      <th key={name}>{name}</th>
                    ))}
                  </tr>
                </thead>
                <tbody>{plans.slice(0, most).map(rowOf)}</tbody>
              </table>
              {plans.length > most && (
                <button onClick={() => setMost(most + PAGE_PLANS)}>Show older plans</button>
              )}
            </>
          )
        }
      </Awaited>
    </section>
  );
}

function rowOf(plan: PlanView): VNode {
  const { id, goal, repository, leaves, created_at, pending_approvals_total: asking } = plan;
  return (
    <tr key={id}>
      <td>
        <a class="goal" href={hrefOf({ plan: id })}>
          {goal}
        </a>
        <small>
          <code>{id}</code> {repository}
        </small>
      </td>
      <td>
        <Status plan={plan} />
        {asking > 0 && <small>{count(asking, 'approval')} to answer</small>}
      </td>
      <td>
        <Bar counts={countsOf(plan)} />
      </td>
      <td>
        {numberText(leaves.changed)} of {numberText(leaves.total)}
      </td>
      <td>{dateText(created_at)}</td>
    </tr>
  );
}
