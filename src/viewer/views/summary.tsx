import type { VNode } from 'preact';

import { capText, durationText, NEAR_CAP, numberText } from '../../domain/views/amounts.js';
import { verdictOf } from '../../domain/views/headline.js';
import { count } from '../../domain/wording.js';
import type { PlanView } from '../../index.js';
import { Bar, countsOf, Sign, standingsIn } from '../parts/standing.js';

/** All of it comes from the cached report, so it is there at once. */
export function Summary({ plan }: { plan: PlanView }): VNode {
  return (
    <div class="summary">
      <Progress plan={plan} />
      <Checks plan={plan} />
      <Caps plan={plan} />
    </div>
  );
}

function Progress({ plan }: { plan: PlanView }): VNode {
  const { leaves, time_left_seconds: left, host_pid, execution_metrics } = plan;
  const counts = countsOf(plan);
  return (
    <section class="card" aria-label="Progress">
      <h2>Progress</h2>
      <p class="figure">
        {leaves.total === 0 ? (
          'No leaves yet'
        ) : (
          <>
            <strong>{numberText(leaves.total - leaves.pending)}</strong> of{' '}
            {numberText(leaves.total)} {leaves.total === 1 ? 'leaf' : 'leaves'}
          </>
        )}
        <small>
          {left !== null && host_pid !== null
            ? `about ${durationText(left)} left`
            : `after ${durationText(execution_metrics.wall_time_seconds)}`}
        </small>
      </p>
      <Bar counts={counts} />
      <ul class="legend">
        {standingsIn(counts).map((name) => (
          <li key={name}>
            <Sign standing={name} /> {numberText(counts[name] ?? 0)}{' '}
            {name === 'queued' ? 'not done' : name}
          </li>
        ))}
      </ul>
    </section>
  );
}

function Checks({ plan }: { plan: PlanView }): VNode {
  const [{ validations, invariants }, [tone, verdict]] = [plan, verdictOf(plan)];
  return (
    <section class="card" aria-label="Validation">
      <h2>Validation</h2>
      <p class={`verdict ${tone}`}>{verdict}</p>
      <dl class="checks">
        {validations.map(({ name, required, runs, failures, flaky }) => (
          <div key={name}>
            <dt title={name}>
              <code>{name}</code>
            </dt>
            <dd>
              {count(runs, 'run')}
              {failures > 0 && `, ${failures} failed`}
              {flaky > 0 && `, ${flaky} flaky`}
              {!required && ', not required'}
            </dd>
          </div>
        ))}
        {invariants.map(({ name, status }) => (
          <div key={`invariant ${name}`}>
            <dt title={name}>Invariant {name}</dt>
            <dd>{status}</dd>
          </div>
        ))}
      </dl>
      {validations.some(({ required, failures }) => required && failures > 0) && (
        <small>A failed run is how a bad change is found.</small>
      )}
    </section>
  );
}

function Caps({ plan: { caps } }: { plan: PlanView }): VNode {
  return (
    <section class="card" aria-label="Spend">
      <h2>Spend</h2>
      {caps.length === 0 && <small>The release that ran this plan did not report its caps.</small>}
      <dl class="caps">
        {caps.map((cap) => (
          <div key={cap.guard} title={`guards.${cap.guard}`}>
            <dt>{cap.label}</dt>
            <dd>
              <meter
                aria-label={cap.label}
                value={cap.spent}
                max={cap.limit}
                high={cap.limit * NEAR_CAP}
                optimum={0}
              />
            </dd>
            <dd>{capText(cap)}</dd>
          </div>
        ))}
      </dl>
    </section>
  );
}
