import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';

import type { Reel } from '../../domain/chronicle/reel.js';
import { groupBy, sum } from '../../domain/collections.js';
import { durationText } from '../../domain/views/amounts.js';
import { count } from '../../domain/wording.js';
import type { PlanView } from '../../index.js';
import { timelineOf, USES, type Span, type Timeline, type Use } from '../model/timeline.js';
import { Canvas } from '../parts/canvas.js';
import { Empty } from '../parts/states.js';
import { go, hrefOf, type Route } from '../state/route.js';
import { STINT_COLOURS, Tracks } from './tracks.js';

const ZOOMS = [1, 3, 9];
const LEAST_SHARE = 0.005;
const LONGEST_ATTEMPTS = 6;

const lengthOf = ({ fromMs, toMs }: Span): number => toMs - fromMs;
const msText = (ms: number): string => durationText(ms / 1000);

export function TimelineView({ plan, reel }: { plan: PlanView; reel: Reel }): VNode {
  const [zoom, setZoom] = useState(1);
  const timeline = useMemo(() => timelineOf(reel), [reel]);
  const routeTo = (node: number): Route => ({
    plan: plan.id,
    tab: 'tree',
    subplan: reel.nodes[node]?.id,
  });
  const tracks = useMemo(() => new Tracks(reel, timeline, (node) => go(routeTo(node))), [timeline]);
  if (reel.clockMs === 0)
    return <Empty title="Nothing has run yet">The timeline starts with Strategize.</Empty>;
  return (
    <>
      <section class="card">
        <div class="toolbar">
          <h2>Slots and merge queue</h2>
          {ZOOMS.map((factor) => (
            <button
              key={factor}
              aria-pressed={factor === zoom}
              aria-label={`Zoom ${factor} times`}
              onClick={() => setZoom(factor)}
            >
              {factor}×
            </button>
          ))}
        </div>
        <div class="tracks">
          <div>
            {tracks.rows.map(({ label, height }) => (
              <small key={label} style={{ height: `${height}px` }}>
                {label}
              </small>
            ))}
          </div>
          <div tabIndex={0}>
            <div style={{ width: `${zoom * 100}%`, height: `${tracks.height}px` }}>
              <Canvas
                label="Timeline of the slots and the merge queue"
                draw={tracks.draw}
                spotAt={tracks.spotAt}
              />
            </div>
          </div>
        </div>
        <ul class="legend">
          {Object.entries(STINT_COLOURS).map(([name, meaning]) => (
            <li key={name}>
              <span class={`sign ${name}`} /> {meaning}
            </li>
          ))}
        </ul>
      </section>
      <div class="accounts">
        <Uses timeline={timeline} totalMs={reel.clockMs} />
        <section class="card" aria-label="Longest attempts">
          <h2>Longest attempts</h2>
          <dl class="checks">
            {timeline.slots
              .flat()
              .sort((a, b) => lengthOf(b) - lengthOf(a))
              .slice(0, LONGEST_ATTEMPTS)
              .map((stint) => (
                <div key={`${stint.node} ${stint.fromMs}`}>
                  <dt>
                    <a href={hrefOf(routeTo(stint.node))}>{reel.nodes[stint.node]?.title}</a>
                  </dt>
                  <dd>{msText(lengthOf(stint))}</dd>
                </div>
              ))}
          </dl>
        </section>
        <section class="card" aria-label="Checks">
          <h2>Shared checks</h2>
          {reel.checks.length === 0 && <small>None has run.</small>}
          <dl class="checks">
            {[...groupBy(reel.checks, ({ stage, name }) => `${stage}: ${name}`)].map(
              ([name, runs]) => (
                <div key={name}>
                  <dt title={name}>{name}</dt>
                  <dd>
                    {count(runs.length, 'run')}, {msText(sum(runs, ({ durationMs }) => durationMs))}
                  </dd>
                </div>
              ),
            )}
          </dl>
        </section>
      </div>
    </>
  );
}

function Uses({
  timeline: { uses, slots, rests },
  totalMs,
}: {
  timeline: Timeline;
  totalMs: number;
}): VNode {
  const byUse = groupBy(uses, ({ use }) => use);
  const spentOn = (use: Use): number => sum(byUse.get(use) ?? [], lengthOf);
  const busy = sum(slots.flat(), lengthOf) / (spentOn('workers') || 1);
  return (
    <section class="card" aria-label="Where the time went">
      <h2>Where the time went</h2>
      <dl class="checks">
        {(Object.keys(USES) as Use[])
          .filter((use) => spentOn(use) >= totalMs * LEAST_SHARE)
          .map((use) => (
            <div key={use}>
              <dt>
                <span class={`sign use-${use}`} /> {USES[use]}
              </dt>
              <dd>
                {msText(spentOn(use))}, {Math.round((100 * spentOn(use)) / totalMs)}%
              </dd>
            </div>
          ))}
      </dl>
      <small>
        {slots.length > 0 &&
          `While workers ran, ${busy.toFixed(1)} of at most ${slots.length} slots were busy. `}
        {rests.length > 0 &&
          `At the dashed lines it rested, for ${msText(sum(rests, ({ lastedMs }) => lastedMs))} in all.`}
      </small>
    </section>
  );
}
