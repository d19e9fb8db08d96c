import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';

import type { Reel } from '../../domain/chronicle/reel.js';
import { clip } from '../../domain/wording.js';
import { statusOf } from '../model/status.js';
import { Awaited, Trouble } from '../parts/states.js';
import { Tabs, type Tab } from '../parts/tabs.js';
import { useCell } from '../state/cell.js';
import { useFollowing } from '../state/following.js';
import { go, route } from '../state/route.js';
import { Explorer } from './explorer.js';
import { Failures } from './failures.js';
import { Heading } from './heading.js';
import { Inbox } from './inbox.js';
import { Summary } from './summary.js';
import { TimelineView } from './timeline.js';

export function PlanPage({ id }: { id: string }): VNode {
  const { plan, reel, share, problem } = useFollowing(id);
  const here = useCell(route);
  useEffect(() => {
    if (plan) document.title = `${statusOf(plan)}: ${clip(plan.goal, 60)} · agents`;
  }, [plan]);
  if (!plan) return <Awaited answer={{ problem }}>{() => null}</Awaited>;

  const withReel = (show: (reel: Reel) => VNode) => (): VNode =>
    reel ? (
      show(reel)
    ) : (
      <label class="empty loading">
        Reading the plan's history <progress value={share} />
      </label>
    );
  const tabs: [Tab, ...Tab[]] = [
    { id: 'tree', label: 'Tree', show: withReel((reel) => <Explorer {...{ plan, reel }} />) },
    {
      id: 'failures',
      label: 'Failures',
      count: plan.leaves.failed,
      show: () => <Failures plan={plan} />,
    },
    {
      id: 'inbox',
      label: 'Inbox',
      count: plan.pending_approvals_total,
      show: () => <Inbox plan={plan} />,
    },
    {
      id: 'timeline',
      label: 'Timeline',
      show: withReel((reel) => <TimelineView {...{ plan, reel }} />),
    },
  ];
  const isAway = problem?.code === 'unavailable';
  const stale = 'This is the plan as it was last seen. The page keeps trying.';
  return (
    <>
      <Trouble problem={isAway ? { ...problem, message: `Disconnected. ${stale}` } : problem} />
      <div class={isAway ? 'plan stale' : 'plan'} data-seq={plan.seq}>
        <Heading plan={plan} />
        <Summary plan={plan} />
        <Tabs
          label="Views"
          tabs={tabs}
          current={here.tab}
          onChoose={(tab) => go({ ...here, tab })}
        />
      </div>
    </>
  );
}
