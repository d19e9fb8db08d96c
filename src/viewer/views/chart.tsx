import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';

import agent from '../../../visualizations/agent.svg?url';
import group from '../../../visualizations/group.svg?url';
import leaf from '../../../visualizations/leaf.svg?url';
import plan from '../../../visualizations/plan.svg?url';
import { must } from '../../domain/collections.js';

const CHARTS = { plan, group, leaf, agent };
type Machine = keyof typeof CHARTS;

interface Props {
  machine: Machine;
  state: string | undefined;
  /** That of a leaf's agent, where it has had one. */
  agentState: string | undefined;
}

/** The chart that was generated from the machine, with the actor's state lit. */
export function Chart({ machine, state, agentState }: Props): VNode {
  const [[wantsAgent, setAgent], [fits, setFits]] = [useState(false), useState(false)];
  const isAgent = wantsAgent && agentState !== undefined;
  const [shown, lit] = isAgent ? (['agent', agentState] as const) : [machine, state];
  return (
    <>
      <div class="toolbar">
        <span>
          The {shown} is{' '}
          {lit ? (
            <>
              in <code class="lit">{lit}</code>
            </>
          ) : (
            'in no state'
          )}
        </span>
        {agentState && (
          <button aria-pressed={isAgent} onClick={() => setAgent(!isAgent)}>
            Its agent
          </button>
        )}
        <button aria-pressed={fits} onClick={() => setFits(!fits)}>
          Whole chart
        </button>
      </div>
      <Drawing key={shown} machine={shown} state={lit} fits={fits} />
    </>
  );
}

function Drawing({
  machine,
  state,
  fits,
}: {
  machine: Machine;
  state: string | undefined;
  fits: boolean;
}): VNode {
  const box = useRef<HTMLDivElement>(null);
  const [svg, setSvg] = useState<Element>();
  useEffect(() => {
    const frame = must(box.current);
    fetch(CHARTS[machine])
      .then(async (reply) => {
        const parsed = new DOMParser().parseFromString(await reply.text(), 'image/svg+xml');
        setSvg(frame.appendChild(parsed.documentElement));
      })
      .catch(() => frame.append('The chart could not be loaded.'));
  }, []);
  useLayoutEffect(() => {
    const frame = must(box.current);
    for (const one of svg?.querySelectorAll<SVGElement>('[data-state]') ?? []) {
      const path = must(one.dataset.state);
      one.classList.toggle('around', Boolean(state?.startsWith(`${path}.`)));
      if (one.classList.toggle('lit', path === state)) centre(frame, one);
    }
  }, [svg, state, fits]);
  return (
    <div
      ref={box}
      class={fits ? 'chart fits' : 'chart'}
      role="img"
      aria-label={`Statechart of the ${machine}`}
      tabIndex={0}
    />
  );
}

/** `scrollIntoView` would move the page too. Of a state that is too large, the corner with its name is shown. */
function centre(frame: Element, state: Element): void {
  const [outer, inner] = [frame.getBoundingClientRect(), state.getBoundingClientRect()];
  frame.scrollBy(
    inner.x - outer.x - Math.max(16, (outer.width - inner.width) / 2),
    inner.y - outer.y - Math.max(16, (outer.height - inner.height) / 2),
  );
}
