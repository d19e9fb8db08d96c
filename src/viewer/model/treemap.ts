import { hierarchy, treemap, treemapSquarify, type HierarchyRectangularNode } from 'd3-hierarchy';

import type { Scene } from './scene.js';

/** A folder, or with `node`, a file of that leaf. */
interface Place {
  name: string;
  path: string;
  node?: number;
  inside?: Map<string, Place>;
}

export type Tile = HierarchyRectangularNode<Place>;

/** Below this many square pixels for a file, gaps between files would take the whole map. */
const ROOMY_FILE_PIXELS = 60;

/** The files of the plan's leaves by folder, each the same size. */
export function layOut(scene: Scene, width: number, height: number): Tile {
  const root = hierarchy(foldersOf(scene), ({ inside }) => inside && [...inside.values()])
    .count()
    .sort((a, b) => (b.value ?? 0) - (a.value ?? 0));
  const gap = (width * height) / (root.value ?? 1) > ROOMY_FILE_PIXELS ? 1 : 0;
  return treemap<Place>()
    .tile(treemapSquarify.ratio(1.2))
    .size([width, height])
    .paddingInner(({ depth, height }) => (height === 1 ? gap : depth === 0 ? 3 : gap * 2))(root);
}

export function tileAt(tile: Tile, x: number, y: number): Tile | undefined {
  if (!tile.children) return tile;
  const inner = tile.children.find((one) => x >= one.x0 && x < one.x1 && y >= one.y0 && y < one.y1);
  return inner && tileAt(inner, x, y);
}

/** It starts at the deepest folder that holds them all. A later leaf has a file in place of an earlier one. */
function foldersOf(scene: Scene): Place {
  let root: Place = { name: '', path: '', inside: new Map() };
  for (const [node, { files = [] }] of scene.reel.nodes.entries()) {
    for (const path of scene.has(node) ? files : []) {
      let place = root;
      for (const name of path.split('/').filter(Boolean)) {
        const inner = place.inside?.get(name) ?? { name, path: `${place.path}/${name}` };
        (place.inside ??= new Map()).set(name, inner);
        place = inner;
      }
      place.node = node;
    }
  }
  for (let [only, other] = root.inside?.values() ?? []; only?.inside && !other;) {
    root = only;
    [only, other] = only.inside.values();
  }
  return root;
}
