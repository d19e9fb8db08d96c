import type { VNode } from 'preact';
import { useCallback, useMemo, useState } from 'preact/hooks';

import { NO_NODE, type Reel } from '../../domain/chronicle/reel.js';
import type { PlanView } from '../../index.js';
import { matchesOf, searchTextsOf, type Filter } from '../model/rows.js';
import { Scene } from '../model/scene.js';
import { useCell } from '../state/cell.js';
import { route, slideTo } from '../state/route.js';
import { Details } from './details.js';
import { Filters } from './filters.js';
import { History } from './history.js';
import { RepositoryMap } from './map.js';
import { Tree } from './tree.js';

/** The tree, the map and one part of the plan, now or at any point of its history. */
export function Explorer({ plan, reel }: { plan: PlanView; reel: Reel }): VNode {
  const [until, setUntil] = useState<number>();
  const [filter, setFilter] = useState<Filter>({ standings: [], search: '' });
  const { subplan } = useCell(route);

  const isOrphan = until === undefined && plan.state === 'ACTIVE' && plan.host_pid === null;
  const scene = useMemo(
    () => new Scene(reel, until ?? reel.seq, isOrphan),
    [reel, until, isOrphan],
  );
  const isSearching = filter.search !== '';
  const texts = useMemo(
    () => (isSearching ? searchTextsOf(reel.nodes) : []),
    [reel.nodes, isSearching],
  );
  const matches = useMemo(() => matchesOf(scene, filter, texts), [scene, filter, texts]);
  const selected = useMemo(
    () => (subplan ? scene.find(subplan) : undefined) ?? NO_NODE,
    [scene, subplan],
  );
  const onSelect = useCallback(
    (node: number) => slideTo({ ...route.value, tab: 'tree', subplan: reel.nodes[node]?.id }),
    [reel.nodes],
  );

  const shared = { scene, matches, selected, onSelect };
  return (
    <div class="explorer">
      <History scene={scene} isLive={plan.state !== 'TERMINATED'} onSeek={setUntil} />
      <div class="card overview">
        <Filters counts={scene.countsOf(NO_NODE)} filter={filter} onChange={setFilter} />
        <RepositoryMap {...shared} />
        <Tree {...shared} />
      </div>
      <Details plan={plan} scene={scene} node={selected} until={until} />
    </div>
  );
}
