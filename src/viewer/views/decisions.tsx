import type { VNode } from 'preact';

import type { Decision } from '../../index.js';
import { Awaited, Empty } from '../parts/states.js';
import { useAnswer } from '../state/answer.js';

export function Decisions({
  plan,
  subplan,
  version,
}: {
  plan: string;
  subplan: string | undefined;
  version: string;
}): VNode {
  return (
    <Awaited answer={useAnswer('decisions', { plan, subplan }, { version })}>
      {(decisions) =>
        decisions.length === 0 ? (
          <Empty title="No decisions yet">A plan has none until its tree is built.</Empty>
        ) : (
          <ol class="decisions">{decisions.map(itemOf)}</ol>
        )
      }
    </Awaited>
  );
}

function itemOf(decision: Decision): VNode {
  const { id, question, choice, reason, alternatives, by, confidence, outcome, superseded_by } =
    decision;
  const notes = [
    `by ${by}`,
    confidence !== null && confidence < 1 && `confidence ${confidence}`,
    outcome,
    superseded_by && `superseded by ${superseded_by}`,
  ];
  return (
    <li key={id} class={superseded_by ? 'superseded' : undefined}>
      <small>{question}</small>
      <strong>{choice}</strong>
      <p>{reason}</p>
      {alternatives.length > 0 && <small>Not: {alternatives.join('; ')}</small>}
      <small>
        <code>{id}</code> · {notes.filter(Boolean).join(' · ')}
      </small>
    </li>
  );
}
