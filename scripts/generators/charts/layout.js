import ELK from 'elkjs';

export const NAME_SIZE = 14;
export const NOTE_SIZE = 11;
export const LINE = 14;
const PAD = 10;
const DOT = 10;

/** Helvetica's widths by class of letter, in ems. Other fonts of the stack are as wide. */
const WIDTHS = [
  [/[ijl.,[\] ftI]/, 0.28],
  [/r/, 0.34],
  [/[mwMW→]/, 0.92],
  [/[A-Z]/, 0.7],
  [/./, 0.55],
];
/** Where the stack's fonts are missing, Linux has DejaVu, which is this much wider. */
const FALLBACK_WIDTH = 1.12;
const widthOf = (text, size) =>
  FALLBACK_WIDTH *
  Math.ceil([...text].reduce((sum, one) => sum + WIDTHS.find(([is]) => is.test(one))[1], 0) * size);

const headHeight = ({ notes, jumps }) => {
  const lines = notes.length + jumps.length;
  return 30 + lines * LINE + (lines > 0 ? 2 : 0);
};
const headWidth = ({ name, notes, jumps }) =>
  2 * PAD +
  Math.max(
    widthOf(name, NAME_SIZE * 1.08),
    ...[...notes, ...jumps].map((line) => widthOf(line, NOTE_SIZE)),
  );

const SPACING = {
  'elk.spacing.nodeNode': 24,
  'elk.spacing.edgeNode': 16,
  'elk.spacing.edgeEdge': 12,
  'elk.spacing.edgeLabel': 3,
  'elk.layered.spacing.nodeNodeBetweenLayers': 14,
  'elk.layered.spacing.edgeNodeBetweenLayers': 14,
  'elk.layered.spacing.edgeEdgeBetweenLayers': 10,
  'elk.layered.nodePlacement.strategy': 'NETWORK_SIMPLEX',
  'elk.layered.cycleBreaking.strategy': 'DEPTH_FIRST',
  'elk.layered.thoroughness': 40,
};

const idOf = (path) => `/${path}`;

function nodeOf(state) {
  const [id, width, height] = [idOf(state.path), headWidth(state), headHeight(state)];
  if (state.children.length === 0) return { id, state, width, height };
  const dot = { id: `${id}*`, width: DOT, height: DOT };
  return {
    id,
    state,
    children: [dot, ...state.children.map(nodeOf)],
    edges: [{ id: `${dot.id}>`, sources: [dot.id], targets: [idOf(state.initial)] }],
    layoutOptions: {
      ...SPACING,
      'elk.padding': `[top=${height + 6},left=16,bottom=16,right=16]`,
      // ELK turns a nested box with the direction of the layout, and its least size with it.
      'elk.nodeSize.constraints': 'MINIMUM_SIZE',
      'elk.nodeSize.minimum': `(${height},${width})`,
    },
  };
}

function edgeOf({ from, to, label }, index) {
  const labels = label.split('\n');
  const width = 6 + Math.max(...labels.map((line) => widthOf(line, NOTE_SIZE)));
  const layoutOptions = { 'elk.edgeLabels.inline': true };
  return {
    id: `edge ${index}`,
    sources: [idOf(from)],
    targets: [idOf(to)],
    labels: [{ text: label, width, height: labels.length * LINE + 2, layoutOptions }],
  };
}

/** The leftmost place for a box's text that no arrow runs through. */
function textX({ state, x, y, width }, edges) {
  const middle = y + headHeight(state) / 2;
  const crossings = edges.flatMap(({ sections: [{ startPoint, bendPoints = [], endPoint }] }) =>
    [...bendPoints, endPoint]
      .filter((to, at) => (bendPoints[at - 1] ?? startPoint).y < middle !== to.y < middle)
      .map((point) => point.x),
  );
  const isFree = (left) =>
    left >= x &&
    left + headWidth(state) <= x + width &&
    !crossings.some((at) => at > left && at < left + headWidth(state));
  return PAD + ([x, ...crossings.sort((a, b) => a - b)].find(isFree) ?? x);
}

/** The boxes, dots and arrows of a diagram, each at its place on the page. */
export async function layOut({ root, arrows }) {
  const graph = await new ELK().layout({
    id: 'page',
    children: [nodeOf(root)],
    edges: arrows.map(edgeOf),
    layoutOptions: {
      ...SPACING,
      'elk.direction': 'DOWN',
      'elk.hierarchyHandling': 'INCLUDE_CHILDREN',
      'elk.json.shapeCoords': 'ROOT',
      'elk.json.edgeCoords': 'ROOT',
      'elk.padding': '[top=1,left=1,bottom=1,right=1]',
    },
  });
  const all = (node) => [node, ...(node.children ?? []).flatMap(all)];
  const nodes = all(graph);
  const edges = nodes.flatMap(({ edges = [] }) => edges);
  return {
    width: graph.width,
    height: graph.height,
    boxes: nodes.filter(({ state }) => state).map((box) => ({ ...box, textX: textX(box, edges) })),
    dots: nodes.filter(({ id }) => id.endsWith('*')),
    edges,
  };
}
