import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';

import { count } from '../../domain/wording.js';
import { filesOf } from '../model/patch.js';
import { Awaited, Empty } from '../parts/states.js';
import { Unfolding } from '../parts/unfolding.js';
import { useAnswer } from '../state/answer.js';

const PAGE_FILES = 100;
const OPEN_FILES = 10;
const MAX_SHOWN_LINES = 2000;
const KINDS: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'hunk', ' ': '' };

interface Props {
  plan: string;
  subplan: string | undefined;
  /** It is read again when this changes. */
  version: string;
  /** More may be merged at any moment, and the whole patch is too dear to follow. */
  isMoving: boolean;
}

export function Diff({ plan, subplan, version, isMoving }: Props): VNode {
  const [round, setRound] = useState(0);
  const answer = useAnswer('patch', { plan, subplan }, { version: `${version} ${round}` });
  return (
    <>
      {isMoving && (
        <div class="toolbar">
          <span>What was merged when you opened this.</span>
          <button onClick={() => setRound(round + 1)}>Refresh</button>
        </div>
      )}
      <Awaited answer={answer}>
        {({ text, is_cut }) => (
          <>
            <Patch text={text} />
            {is_cut && (
              <p class="caution">
                This is its first megabyte. For the rest, choose a group, or:{' '}
                <code>
                  agents plan diff {plan} {subplan}
                </code>
              </p>
            )}
          </>
        )}
      </Awaited>
    </>
  );
}

export function Patch({ text }: { text: string }): VNode {
  const files = useMemo(() => filesOf(text), [text]);
  const [most, setMost] = useState(PAGE_FILES);
  if (files.length === 0)
    return <Empty title="No change">Nothing has been changed here so far.</Empty>;
  return (
    <div class="patch">
      {files.slice(0, most).map(({ name, lines, added, removed }, at) => (
        <Unfolding
          key={`${at} ${name}`}
          startsOpen={at < OPEN_FILES}
          summary={
            <>
              <code>{name}</code> <ins>+{added}</ins> <del>−{removed}</del>
            </>
          }
        >
          {() => (
            <pre tabIndex={0}>
              {lines.slice(0, MAX_SHOWN_LINES).map((line, number) => (
                <div key={number} class={KINDS[line.charAt(0)] ?? 'hunk'}>
                  {line}
                </div>
              ))}
              {lines.length > MAX_SHOWN_LINES && (
                <div class="hunk">and {count(lines.length - MAX_SHOWN_LINES, 'more line')}</div>
              )}
            </pre>
          )}
        </Unfolding>
      ))}
      {files.length > most && (
        <button onClick={() => setMost(most + PAGE_FILES)}>
          Show more of {files.length} files
        </button>
      )}
    </div>
  );
}
