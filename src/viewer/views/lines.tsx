import type { VNode } from 'preact';

import type { Attempt, Line } from '../../domain/chronicle/parts.js';
import { timeText, typeText } from '../model/text.js';
import { Awaited, Empty } from '../parts/states.js';
import { Unfolding } from '../parts/unfolding.js';
import { useAnswer } from '../state/answer.js';

interface Props {
  plan: string;
  lines: readonly Line[];
  withTitles?: boolean;
  /** The event whose output is shown at once. */
  opened?: number;
}

/** Events, each with what its command, tool or model printed. */
export function Lines({ plan, lines, withTitles, opened }: Props): VNode {
  if (lines.length === 0) return <small>Nothing yet.</small>;
  return (
    <ol class="lines">
      {lines.map(({ seq, time, type, title, detail, failed, has_output }) => {
        const words = (
          <>
            <time dateTime={time}>{timeText(time)}</time>
            <b class={failed ? 'wrong' : undefined}>{typeText(type)}</b>
            <span>{[withTitles && title, detail].filter(Boolean).join(': ')}</span>
          </>
        );
        return (
          <li key={seq}>
            {has_output ? (
              <Unfolding summary={words} startsOpen={seq === opened}>
                {() => <Output plan={plan} seq={seq} />}
              </Unfolding>
            ) : (
              <div>{words}</div>
            )}
          </li>
        );
      })}
    </ol>
  );
}

function Output(about: { plan: string; seq: number }): VNode {
  return (
    <Awaited answer={useAnswer('output', about)}>
      {(text) => (
        <pre class="output" tabIndex={0}>
          {text}
        </pre>
      )}
    </Awaited>
  );
}

/** The newest first, with the output that condemned it, if any did. */
export function Attempts({
  plan,
  attempts,
}: {
  plan: string;
  attempts: readonly Attempt[];
}): VNode {
  if (attempts.length === 0) return <Empty title="No attempt yet">It has not had its turn.</Empty>;
  const opened = attempts.at(-1)?.steps.findLast((line) => line.failed && line.has_output)?.seq;
  return (
    <>
      {attempts.toReversed().map(({ seq, number, steps }) => (
        <section key={seq}>
          <h3>{number > 0 ? `Attempt ${number}` : 'Before any attempt'}</h3>
          <Lines plan={plan} lines={steps} opened={opened} />
        </section>
      ))}
    </>
  );
}
