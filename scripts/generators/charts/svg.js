import { layOut, LINE, NAME_SIZE, NOTE_SIZE } from './layout.js';

const INK = '#1f2328';
const QUIET = '#57606a';
const JUMP = '#8250df';
const CORNER = 6;
/** Fill and border of the states that sessions, plans and subplans share. */
const LIFECYCLE = {
  ACTIVE: ['#f3f9ff', '#54aeff'],
  SUSPENDED: ['#fff8c5', '#bf8700'],
  ERRORED: ['#ffebe9', '#cf222e'],
  TERMINATED: ['#dafbe1', '#1a7f37'],
};

const round = (value) => (typeof value === 'number' ? Math.round(value * 10) / 10 : value);
const escape = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');

/** Attributes alone carry the look, so a page with a strict content policy can inline and recolour it. */
function tag(name, attributes, content) {
  const pairs = Object.entries(attributes).map(([key, value]) => ` ${key}="${round(value)}"`);
  const start = `<${name}${pairs.join('')}`;
  return content === undefined ? `${start}/>` : `${start}>${[content].flat().join('')}</${name}>`;
}

function coloursOf({ path, children }) {
  if (path === '') return ['#ffffff', '#d0d7de'];
  if (path in LIFECYCLE) return LIFECYCLE[path];
  if (children.length === 0) return ['#ffffff', QUIET];
  return [path.split('.').length > 2 ? '#dbe7f5' : '#e9f0f9', '#8c9fb5'];
}

function boxSvg({ state, x, y, width, height, textX }) {
  const [fill, stroke] = coloursOf(state);
  const rect = (inset, paint) =>
    tag('rect', {
      ...{ x: x + inset, y: y + inset, width: width - 2 * inset, height: height - 2 * inset },
      ...{ rx: CORNER + 1 - inset, fill: paint, stroke },
    });
  const name = { class: 'name', x: textX, y: y + 20, 'font-size': NAME_SIZE, fill: INK };
  const lines = [
    ...state.notes.map((text) => [text, { class: 'note', fill: QUIET }]),
    ...state.jumps.map((text) => [text, { class: 'jump', fill: JUMP }]),
  ];
  const group = state.path ? { class: 'state', 'data-state': state.path } : { class: 'paper' };
  return tag('g', group, [
    rect(0, fill),
    state.isFinal ? rect(3, 'none') : '',
    tag('text', { ...name, 'font-weight': 'bold' }, escape(state.name)),
    ...lines.map(([text, look], index) =>
      tag('text', { ...look, x: textX, y: y + 22 + (index + 1) * LINE }, escape(text)),
    ),
  ]);
}

const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
const at = ({ x, y }) => `${round(x)} ${round(y)}`;
function toward(from, to, length) {
  const share = length / (distance(from, to) || 1);
  return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
}

function edgeSvg({ sections: [{ startPoint, bendPoints = [], endPoint }] }) {
  const points = [startPoint, ...bendPoints, endPoint];
  const bends = bendPoints.map((point, index) => {
    const [before, after] = [points[index], points[index + 2]];
    const radius = Math.min(CORNER, distance(before, point) / 2, distance(point, after) / 2);
    return `L${at(toward(point, before, radius))}Q${at(point)} ${at(toward(point, after, radius))}`;
  });
  const base = toward(endPoint, points.at(-2), 7);
  const [dx, dy] = [(endPoint.y - base.y) / 2, (base.x - endPoint.x) / 2];
  const wings = [1, -1].map((side) => at({ x: base.x + side * dx, y: base.y + side * dy }));
  const line = `M${at(startPoint)}${bends.join('')}L${at(base)}`;
  return tag('g', { class: 'edge' }, [
    tag('path', { d: line, fill: 'none', stroke: QUIET }),
    tag('polygon', { points: [at(endPoint), ...wings].join(' '), fill: QUIET }),
  ]);
}

function labelSvg({ text, x, y, width, height }) {
  const line = (words, index) =>
    tag('text', { x: x + width / 2, y: y + 12 + index * LINE }, escape(words));
  return tag('g', { class: 'label', fill: INK, 'text-anchor': 'middle' }, [
    tag('rect', { x, y, width, height, rx: 3, fill: '#ffffff' }),
    ...text.split('\n').map(line),
  ]);
}

export async function svgOf(diagram, name) {
  const { boxes, dots, edges, ...size } = await layOut(diagram);
  const [width, height] = [Math.ceil(size.width), Math.ceil(size.height)];
  const parts = [
    ...boxes.map(boxSvg),
    ...dots.map(({ x, y, width }) =>
      tag('circle', { class: 'initial', cx: x + width / 2, cy: y + width / 2, r: width / 2 }),
    ),
    ...edges.map(edgeSvg),
    ...edges.flatMap(({ labels = [] }) => labels).map(labelSvg),
  ];
  const page = {
    ...{ xmlns: 'http://www.w3.org/2000/svg', width, height, viewBox: `0 0 ${width} ${height}` },
    ...{ role: 'img', 'aria-label': `The ${name} machine`, 'font-size': NOTE_SIZE },
    'font-family': 'Helvetica, Arial, Liberation Sans, sans-serif',
  };
  return `${tag('svg', page, `\n${parts.join('\n')}\n`)}\n`;
}
