import type { VNode } from 'preact';
import { useState } from 'preact/hooks';

import { NO_NODE } from '../../domain/chronicle/reel.js';
import type { Part } from '../../domain/chronicle/parts.js';
import { listSome } from '../../domain/wording.js';
import type { PlanView } from '../../index.js';
import type { Scene } from '../model/scene.js';
import { canCorrect, canRetry } from '../model/status.js';
import { Sign } from '../parts/standing.js';
import { Awaited, Empty } from '../parts/states.js';
import { Tabs, type Tab } from '../parts/tabs.js';
import { useAnswer } from '../state/answer.js';
import { hrefOf } from '../state/route.js';
import { Chart } from './chart.js';
import { Decisions } from './decisions.js';
import { Diff } from './diff.js';
import { Attempts, Lines } from './lines.js';
import { Correct, Retry } from './redoing.js';

/** The diff of more leaves than this takes git a while, so it is not the first thing shown. */
const MAX_UNASKED_LEAVES = 500;

interface Props {
  plan: PlanView;
  scene: Scene;
  node: number;
  until: number | undefined;
}

/** The selected actor: the plan, a group or a leaf. */
export function Details({ plan, scene, node, until }: Props): VNode {
  const [tab, setTab] = useState<string>();
  const target = scene.reel.nodes[node];
  const [standing, state] = [scene.standingOf(node), scene.stateOf(node)];
  const kind = node === NO_NODE ? 'plan' : target?.files ? 'leaf' : 'group';
  const about = { plan: plan.id, subplan: target?.id };
  const subject = JSON.stringify(about);
  const part = useAnswer('part', { ...about, until }, { version: scene.seq, subject });
  const withPart = (show: (part: Part) => VNode) => (): VNode => (
    <Awaited answer={part}>{show}</Awaited>
  );
  // A leaf has a new diff or decision only when it has a new event.
  const version =
    kind === 'leaf' ? `${part.value?.events[0]?.seq}` : `${plan.state} ${plan.corrections.length}`;

  const chart: Tab = {
    id: 'chart',
    label: 'Statechart',
    show: () => (
      <>
        <Chart machine={kind} state={state} agentState={part.value?.agent_state ?? undefined} />
        <h3>Recent events</h3>
        {withPart(({ events }) => (
          <Lines plan={plan.id} lines={events} withTitles={kind === 'group'} />
        ))()}
      </>
    ),
  };
  const isMoving = kind !== 'leaf' && plan.state === 'ACTIVE';
  const diff: Tab = {
    id: 'diff',
    label: 'Diff',
    show: () => <Diff key={subject} {...{ ...about, version, isMoving }} />,
  };
  const decisions: Tab = {
    id: 'decisions',
    label: 'Decisions',
    show: () => <Decisions {...about} version={`${version} ${state}`} />,
  };
  const attempts: Tab = {
    id: 'attempts',
    label: 'Attempts',
    show: withPart(({ attempts }) => <Attempts plan={plan.id} attempts={attempts} />),
  };
  const trace: Tab = {
    id: 'trace',
    label: 'Agent trace',
    show: withPart(({ trace }) =>
      trace.length > 0 ? (
        <Lines plan={plan.id} lines={trace} />
      ) : (
        <Empty title="No agent has worked on it">A command's output is under Attempts.</Empty>
      ),
    ),
  };

  const blocker = part.value?.blocker;
  const isLarge = scene.countsOf(node).changed > MAX_UNASKED_LEAVES;
  const canAct = target && state !== undefined && until === undefined;
  const hasFailed = standing === 'failed' || scene.countsOf(node).failed > 0;
  const { files = [], title = 'The whole plan' } = target ?? {};
  return (
    <section class="card details" aria-label="Details">
      <header>
        {standing && <Sign standing={standing} />}
        <div>
          <h2>{title}</h2>
          <small>
            {kind} <code>{target?.id ?? plan.id}</code> ·{' '}
            {standing ?? state?.split('.')[0] ?? 'not in the tree at this point'}
            {files.some((file) => file !== title) && ` · ${listSome(files, 5)}`}
          </small>
        </div>
        <div class="buttons" key={subject}>
          {canAct && hasFailed && canRetry(plan) && <Retry plan={plan} target={target} />}
          {canAct && canCorrect(plan) && <Correct plan={plan} target={target} />}
        </div>
        {blocker && (
          <p class="caution">
            It waits for{' '}
            <a href={hrefOf({ plan: plan.id, tab: 'tree', subplan: blocker.id })}>
              {blocker.title}
            </a>
            , which failed.
          </p>
        )}
      </header>
      <Tabs
        label="Details"
        tabs={
          kind === 'leaf'
            ? [attempts, diff, trace, decisions, chart]
            : isLarge
              ? [decisions, diff, chart]
              : [diff, decisions, chart]
        }
        current={tab}
        onChoose={setTab}
      />
    </section>
  );
}
