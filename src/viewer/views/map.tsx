import type { VNode } from 'preact';
import { useCallback, useMemo } from 'preact/hooks';

import { NO_NODE } from '../../domain/chronicle/reel.js';
import { groupBy } from '../../domain/collections.js';
import { STANDING_NAMES } from '../../domain/views/standings.js';
import { ancestorsOf } from '../model/rows.js';
import { totalOf, TROUBLES } from '../model/scene.js';
import { layOut, tileAt, type Tile } from '../model/treemap.js';
import { Canvas, type Sheet, type Spot } from '../parts/canvas.js';
import type { Overview } from './tree.js';

/** One failure among 50,000 files has to be seen. */
const LEAST_TROUBLE_PIXELS = 4;
const LABEL_PIXELS = 16;
const DIMMED = 0.15;
/** Those that are drawn last lie on top. */
const DRAWING_ORDER = [...STANDING_NAMES.filter((name) => !TROUBLES.includes(name)), ...TROUBLES];

interface Layout {
  size: string;
  root: Tile;
  files: Tile[];
}

/** Each file in scope as a tile of its folder, in the colour of its leaf. */
export function RepositoryMap(overview: Overview): VNode {
  const { scene, matches, selected, onSelect } = overview;
  const leaves = totalOf(scene.countsOf(NO_NODE));
  const kept = useMemo<{ layout?: Layout }>(() => ({}), [scene.reel.nodes, leaves]);
  const draw = useCallback(
    (sheet: Sheet) => {
      const size = `${sheet.width} ${sheet.height}`;
      if (kept.layout?.size !== size) {
        const root = layOut(scene, sheet.width, sheet.height);
        kept.layout = { size, root, files: root.leaves() };
      }
      drawFiles(sheet, kept.layout, overview);
      drawFolders(sheet, kept.layout.root);
    },
    [kept, scene, matches, selected],
  );
  const spotAt = (x: number, y: number): Spot | undefined => {
    const { path = '', node } = (kept.layout && tileAt(kept.layout.root, x, y)?.data) ?? {};
    if (node === undefined) return undefined;
    return { text: `${path.slice(1)} · ${scene.standingOf(node)}`, open: () => onSelect(node) };
  };
  return (
    <div class="map">
      <Canvas label="Map of the files in scope, coloured by state" {...{ draw, spotAt }} />
    </div>
  );
}

function drawFiles(
  { pen, colour }: Sheet,
  { files }: Layout,
  { scene, matches, selected }: Overview,
): void {
  const { nodes } = scene.reel;
  const isGroup = selected !== NO_NODE && !scene.standingOf(selected);
  const isLit = (node: number): boolean =>
    (matches?.[node] ?? 1) === 1 && (!isGroup || ancestorsOf(nodes, node).includes(selected));
  const byStanding = groupBy(files, ({ data }) => scene.standingOf(data.node ?? NO_NODE));
  for (const standing of DRAWING_ORDER) {
    const least = TROUBLES.includes(standing) ? LEAST_TROUBLE_PIXELS : 0;
    pen.fillStyle = colour(standing);
    for (const tile of byStanding.get(standing) ?? []) {
      pen.globalAlpha = isLit(tile.data.node ?? NO_NODE) ? 1 : DIMMED;
      pen.fillRect(...boxOf(tile, least));
    }
  }
  Object.assign(pen, { globalAlpha: 1, strokeStyle: colour('text'), lineWidth: 2 });
  for (const tile of files)
    if (tile.data.node === selected) pen.strokeRect(...boxOf(tile, LEAST_TROUBLE_PIXELS));
}

/** On whole pixels, or neighbours would show a seam. */
function boxOf({ x0, y0, x1, y1 }: Tile, least: number): [number, number, number, number] {
  const [x, y] = [Math.round(x0), Math.round(y0)];
  return [x, y, Math.max(least, Math.round(x1) - x), Math.max(least, Math.round(y1) - y)];
}

/** A folder that takes most of the map gives way to those inside it. */
function drawFolders(sheet: Sheet, folder: Tile, above = ''): void {
  const { pen, width, height, colour } = sheet;
  for (const tile of folder.children?.filter(({ children }) => children) ?? []) {
    const { x0, y0, x1, y1, data, height: levels } = tile;
    const name = `${above}${data.name}/`;
    const labelWidth = pen.measureText(name).width + 8;
    if (levels > 1 && (x1 - x0) * (y1 - y0) > (width * height) / 2) drawFolders(sheet, tile, name);
    else if (labelWidth < x1 - x0 && 1.5 * LABEL_PIXELS < y1 - y0) {
      Object.assign(pen, { fillStyle: colour('card'), globalAlpha: 0.85 });
      pen.fillRect(Math.round(x0), Math.round(y0), labelWidth, LABEL_PIXELS);
      Object.assign(pen, { fillStyle: colour('text'), globalAlpha: 1 });
      pen.fillText(name, x0 + 4, y0 + 12);
    }
  }
}
