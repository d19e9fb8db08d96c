import type { ComponentChildren, VNode } from 'preact';

import type { Reason } from '../../domain/problem.js';
import type { Answer } from '../state/answer.js';

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Trouble({ problem }: { problem: Reason | undefined }): VNode | null {
  if (!problem) return null;
  return (
    <div class="trouble" role="alert">
      <strong>{problem.message}</strong>
      {problem.hint && <p>{problem.hint}</p>}
    </div>
  );
}

/** An answer of the server's, or what there is in its place. */
export function Awaited<T>({
  answer: { value, problem },
  children: show,
}: {
  answer: Answer<T>;
  children: (value: T) => ComponentChildren;
}): VNode {
  if (problem) return <Trouble problem={problem} />;
  if (value === undefined)
    return (
      <div class="empty loading" role="status">
        Loading…
      </div>
    );
  return <>{show(value)}</>;
}
