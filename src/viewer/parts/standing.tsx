import type { VNode } from 'preact';

import { numberText } from '../../domain/views/amounts.js';
import { headlineOf } from '../../domain/views/headline.js';
import { STANDING_NAMES, type Standing } from '../../domain/views/standings.js';
import type { PlanView } from '../../index.js';
import { statusOf } from '../model/status.js';

/** Colour alone tells nobody who cannot see it. */
const SIGNS: Record<Standing, string> = {
  changed: '✓',
  unchanged: '=',
  merging: '↓',
  running: '▸',
  asking: '?',
  halted: '!',
  failed: '×',
  cancelled: '–',
  paused: '‖',
  queued: '',
};

export function Sign({ standing }: { standing: Standing }): VNode {
  return (
    <span class={`sign ${standing}`} aria-hidden="true">
      {SIGNS[standing]}
    </span>
  );
}

type Amounts = Partial<Record<Standing, number>>;

export const standingsIn = (counts: Amounts): Standing[] =>
  STANDING_NAMES.filter((name) => counts[name]);

export function Bar({ counts }: { counts: Amounts }): VNode {
  const names = standingsIn(counts);
  const label = names.map((name) => `${numberText(counts[name] ?? 0)} ${name}`).join(', ');
  return (
    <span class="bar" role="img" aria-label={label || 'No leaves'} title={label}>
      {names.map((name) => (
        <span key={name} class={name} style={{ flexGrow: counts[name] }} />
      ))}
    </span>
  );
}

/** What the report knows of the leaves. Those that are halted or paused count as queued there. */
export function countsOf({
  leaves,
  host_pid,
  pending_approvals,
  pending_approvals_total,
}: PlanView): Amounts {
  const { changed, unchanged, failed, cancelled, unmerged: merging, pending } = leaves;
  const running = host_pid === null ? 0 : leaves.running;
  const asking =
    pending_approvals_total - pending_approvals.filter((one) => !one.subplan_id).length;
  const queued = Math.max(0, pending - running - merging - asking);
  return { changed, unchanged, failed, cancelled, running, merging, asking, queued };
}

export function Status({ plan }: { plan: PlanView }): VNode {
  return <span class={`status ${headlineOf(plan)[0]}`}>{statusOf(plan)}</span>;
}
