import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';

import { NO_NODE } from '../../domain/chronicle/reel.js';
import { must } from '../../domain/collections.js';
import { numberText } from '../../domain/views/amounts.js';
import { ancestorsOf, childrenIn, rowsOf, type Row } from '../model/rows.js';
import { totalOf, type Scene } from '../model/scene.js';
import { Bar, Sign } from '../parts/standing.js';
import { Empty } from '../parts/states.js';

const ROW_PIXELS = 26;
const INDENT_PIXELS = 14;
const SPARE_ROWS = 10;

/** What the tree and the map both show. */
export interface Overview {
  scene: Scene;
  matches: Uint8Array | null;
  selected: number;
  onSelect: (node: number) => void;
}

/** Only the rows in sight are in the page, so a plan's size does not matter to it. */
export function Tree({ scene, matches, selected, onSelect }: Overview): VNode {
  const { nodes } = scene.reel;
  const box = useRef<HTMLDivElement>(null);
  const [top, setTop] = useState(0);
  // What the user opens while a filter is on is not kept for the whole tree.
  const [[plain, setPlain], [filtered, setFiltered]] = [useState(NO_CHOICES), useState(NO_CHOICES)];
  const [chosen, setChosen] = matches ? [filtered, setFiltered] : [plain, setPlain];
  const children = useMemo(() => childrenIn(nodes), [nodes]);
  const rows = useMemo(
    () => rowsOf(scene, children, matches, chosen),
    [scene, children, matches, chosen],
  );
  const at = rows.findIndex(({ node }) => node === selected);
  const setOpen = (groups: number[], isOpen: boolean): void =>
    setChosen(new Map([...chosen, ...groups.map((node) => [node, isOpen] as const)]));

  const isFiltered = matches !== null;
  useLayoutEffect(() => setFiltered(NO_CHOICES), [isFiltered]);
  useLayoutEffect(() => {
    if (at < 0) setOpen(ancestorsOf(nodes, selected), true);
  }, [selected, isFiltered]);
  useLayoutEffect(() => {
    const element = must(box.current);
    const least = (at + 1) * ROW_PIXELS - element.clientHeight;
    if (at >= 0) element.scrollTop = Math.min(at * ROW_PIXELS, Math.max(element.scrollTop, least));
  }, [selected, at < 0]);

  const onKeyDown = (event: KeyboardEvent): void => {
    const page = Math.floor(must(box.current).clientHeight / ROW_PIXELS);
    const { isOpen } = rows[at] ?? {};
    const moveTo = (index: number): void =>
      onSelect(must(rows[Math.max(0, Math.min(rows.length - 1, index))]).node);
    const act = {
      ArrowDown: () => moveTo(at + 1),
      ArrowUp: () => moveTo(at - 1),
      PageDown: () => moveTo(at + page),
      PageUp: () => moveTo(at - page),
      Home: () => moveTo(0),
      End: () => moveTo(Infinity),
      ArrowRight: () => (isOpen === false ? setOpen([selected], true) : isOpen && moveTo(at + 1)),
      ArrowLeft: () =>
        isOpen ? setOpen([selected], false) : onSelect(nodes[selected]?.parent ?? NO_NODE),
      Enter: () => setOpen([selected], !isOpen),
    }[event.key];
    if (!act || event.altKey) return;
    event.preventDefault();
    act();
  };

  const inSight = Math.ceil(innerHeight / ROW_PIXELS) + 2 * SPARE_ROWS;
  const first = Math.max(
    0,
    Math.min(Math.floor(top / ROW_PIXELS) - SPARE_ROWS, rows.length - inSight),
  );
  return (
    <div class="tree" ref={box} onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}>
      <div
        role="tree"
        aria-label="Subplans"
        aria-activedescendant={`node${selected}`}
        tabIndex={0}
        style={{ height: `${rows.length * ROW_PIXELS}px`, paddingTop: `${first * ROW_PIXELS}px` }}
        onKeyDown={onKeyDown}
      >
        {rows.slice(first, first + inSight).map((row) => (
          <TreeRow
            key={row.node}
            {...{ scene, row }}
            isSelected={row.node === selected}
            onSelect={() => onSelect(row.node)}
            onToggle={() => setOpen([row.node], !row.isOpen)}
          />
        ))}
      </div>
      {rows.length === 1 && rows[0]?.isOpen && (
        <Empty title={matches ? 'No leaf matches' : 'No tree yet'}>
          {matches ? 'Change the search or the states.' : 'Strategize builds it.'}
        </Empty>
      )}
    </div>
  );
}

const NO_CHOICES: ReadonlyMap<number, boolean> = new Map();

interface RowProps {
  scene: Scene;
  row: Row;
  isSelected: boolean;
  onSelect: () => void;
  onToggle: () => void;
}

function TreeRow({
  scene,
  row: { node, depth, isOpen },
  isSelected,
  onSelect,
  onToggle,
}: RowProps): VNode {
  const [standing, counts] = [scene.standingOf(node), scene.countsOf(node)];
  const title = scene.reel.nodes[node]?.title ?? 'The whole plan';
  return (
    <div
      id={`node${node}`}
      role="treeitem"
      aria-level={depth + 1}
      aria-expanded={isOpen}
      aria-selected={isSelected}
      style={{ height: `${ROW_PIXELS}px`, paddingLeft: `${6 + depth * INDENT_PIXELS}px` }}
      onClick={onSelect}
      onDblClick={onToggle}
    >
      {standing ? <Sign standing={standing} /> : <span class="twist" onClick={onToggle} />}
      <span class="name" title={title}>
        {title}
      </span>
      <small>{standing ?? numberText(totalOf(counts))}</small>
      {!standing && <Bar counts={counts} />}
    </div>
  );
}
