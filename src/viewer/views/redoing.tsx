import type { VNode } from 'preact';
import { useState } from 'preact/hooks';

import { must } from '../../domain/collections.js';
import { count, listSome } from '../../domain/wording.js';
import type { PlanView } from '../../index.js';
import { AskFirst, fieldsOf, type Fields } from '../parts/ask-first.js';
import { Awaited } from '../parts/states.js';
import { useAnswer } from '../state/answer.js';
import { ask, type Input } from '../state/line.js';

/** A subplan or a cause of failure. */
interface Target {
  id: string;
  title: string;
}

function settingsOf({ command, model, keepGoing }: Fields): Record<string, unknown> | undefined {
  const workers = [command && { run: command }, model && { model }].filter(Boolean);
  if (workers.length === 0 && !keepGoing) return undefined;
  return {
    ...(workers.length > 0 && { workers }),
    ...(keepGoing && { execution: { fail_fast: false } }),
  };
}

function FollowUpNote({ plan }: { plan: PlanView }): VNode | false {
  return (
    plan.state === 'TERMINATED' && (
      <p>This plan has ended, so a follow-up plan does it, and applies what passes.</p>
    )
  );
}

/** Without a target, it is for all that failed. */
export function Retry({
  plan,
  target,
  label = 'Retry',
}: {
  plan: PlanView;
  target?: Target;
  label?: string;
}): VNode {
  const subplans = target && [target.id];
  return (
    <AskFirst
      label={label}
      title={`Retry ${target?.title ?? count(plan.leaves.failed, 'failed leaf', 'failed leaves')}`}
      work={(fields) =>
        ask('plan.retry', { plan: plan.id, subplans, settings: settingsOf(fields) })
      }
    >
      <p>
        The same workers try again. To give them guidance or another command, correct it instead.
      </p>
      <FollowUpNote plan={plan} />
      {plan.reason_code === 'leaf_failed' && (
        <label class="choice">
          <input type="checkbox" name="keepGoing" defaultChecked={target !== undefined} /> Keep
          going past failures
        </label>
      )}
    </AskFirst>
  );
}

export function Correct({ plan, target }: { plan: PlanView; target: Target }): VNode {
  const wishOf = (fields: Fields): Input<'plan.correct'> => ({
    plan: plan.id,
    target: target.id,
    mode: fields.mode === 'append' ? 'append' : 'revert',
    guidance: fields.guidance,
    settings: settingsOf(fields),
  });
  return (
    <AskFirst
      label="Correct"
      title={`Correct ${target.title}`}
      work={(fields) => ask('plan.correct', wishOf(fields))}
    >
      <label>
        Guidance, for a model or an agent
        <textarea name="guidance" rows={3} placeholder="What to do differently" />
      </label>
      <label>
        Another command, in place of the plan's workers
        <input
          name="command"
          class="code"
          placeholder="fix {file}"
          autocomplete="off"
          spellcheck={false}
        />
      </label>
      <label>
        A model, for what that command leaves or in its place
        <input name="model" class="code" placeholder="As for --model" autocomplete="off" />
      </label>
      <label class="choice">
        <input type="radio" name="mode" value="revert" defaultChecked /> Do the work again
      </label>
      <label class="choice">
        <input type="radio" name="mode" value="append" /> Keep it, and add a fix on top
      </label>
      <FollowUpNote plan={plan} />
      <Preview wishOf={wishOf} />
    </AskFirst>
  );
}

function Preview({ wishOf }: { wishOf: (fields: Fields) => Input<'plan.correct'> }): VNode {
  const [wish, setWish] = useState<Input<'plan.correct'>>();
  return (
    <div>
      <button
        type="button"
        onClick={({ currentTarget }) => setWish(wishOf(fieldsOf(must(currentTarget.form))))}
      >
        See what it would redo
      </button>
      {wish && <Impact wish={wish} />}
    </div>
  );
}

function Impact({ wish }: { wish: Input<'plan.correct'> }): VNode {
  return (
    <Awaited answer={useAnswer('plan.preview_correction', wish)}>
      {({ redone, revalidated, kept, warnings }) => (
        <div class="impact" role="status">
          <p>
            Redoes {count(redone.length, 'leaf', 'leaves')}:{' '}
            {listSome(
              redone.map(({ title }) => title),
              5,
            )}
            . Validates {revalidated.length} again, and keeps {kept.length}.
          </p>
          {warnings.map((warning) => (
            <p key={warning} class="caution">
              {warning}
            </p>
          ))}
        </div>
      )}
    </Awaited>
  );
}
