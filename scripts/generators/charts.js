import { instance } from '@viz-js/viz';

import { machines } from '#dist/index.js';

import { page } from './markdown.js';

const MACHINES = Object.fromEntries(
  Object.entries(machines).map(([name, machine]) => [
    name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`),
    machine,
  ]),
);

const quote = JSON.stringify;
const childrenOf = (node) => Object.values(node.states);
const descendantsOf = (node) => [node, ...childrenOf(node).flatMap(descendantsOf)];
const transitionsOf = (node) => [...[...node.transitions.values()].flat(), ...(node.always ?? [])];
const isCompound = (node) => childrenOf(node).length > 0;
const isInside = (node, ancestor) => node === ancestor || node.id.startsWith(`${ancestor.id}.`);

function labelOf({ eventType, guard }) {
  const event = eventType
    .replace(/^xstate\.(done|error)\..*/, '$1')
    .replace(/^xstate\.after\.(\w+).*/, 'after $1');
  const argument = typeof guard?.params === 'string' ? ` ${guard.params}` : '';
  return [event, guard && `[${guard.type ?? guard}${argument}]`].filter(Boolean).join(' ');
}

/** A state's name, its effects, and the events that it handles without being left. */
function captionOf(node) {
  const handled = new Set(
    transitionsOf(node)
      .filter(({ target }) => !target)
      .map(labelOf),
  );
  const lines = [
    ...node.invoke.map(({ src }) => `invoke ${src}`),
    ...[...handled].map((label) => `on ${label}`),
  ];
  return `<<b>${node.key}</b>${lines.map((line) => `<br/><font point-size="10">${line}</font>`).join('')}>`;
}

/** A state with children is a box, and its node is the dot that leads to its initial state. */
function stateDot(node) {
  if (!isCompound(node))
    return `${quote(node.id)} [label=${captionOf(node)} peripheries=${node.type === 'final' ? 2 : 1}]`;
  return `subgraph ${quote(`cluster ${node.id}`)} {
    label=${captionOf(node)} style=rounded color=gray50
    ${quote(node.id)} [shape=point width=0.12 fillcolor=black]
    ${childrenOf(node).map(stateDot).join('\n')}
  }`;
}

function edgesDot(node) {
  const initial = isCompound(node)
    ? [`${quote(node.id)} -> ${quote(node.initial.target[0].id)} [style=dotted]`]
    : [];
  const labels = new Map();
  for (const transition of transitionsOf(node).filter(({ target }) => target)) {
    const [target] = transition.target;
    labels.set(target, new Set([...(labels.get(target) ?? []), labelOf(transition)]));
  }
  const border = (end, box, other) =>
    isCompound(box) && !isInside(other, box) ? ` ${end}=${quote(`cluster ${box.id}`)}` : '';
  const edges = [...labels].map(([target, names]) => {
    const ends = border('ltail', node, target) + border('lhead', target, node);
    return `${quote(node.id)} -> ${quote(target.id)} [label=${quote([...names].join('\n').trim())}${ends}]`;
  });
  return [...initial, ...edges];
}

function dotOf({ root }) {
  return `digraph {
    compound=true fontname=Helvetica
    node [shape=box style="rounded,filled" fillcolor="#eef3fb" fontname=Helvetica]
    edge [fontname=Helvetica fontsize=10]
    ${stateDot(root)}
    ${descendantsOf(root).flatMap(edgesDot).join('\n')}
  }`;
}

export async function charts() {
  const viz = await instance();
  const names = Object.keys(MACHINES);
  const svgs = names.map((name) => [
    `visualizations/${name}.svg`,
    viz.renderString(dotOf(MACHINES[name]), { format: 'svg' }),
  ]);
  const index = page(
    '# Statecharts',
    'One for each machine in `src/machines/`. A subplan is a group or a leaf. Guards are in brackets, and an arrow with no event is taken at once.',
    names.flatMap((name) => [`## ${name}`, `![The ${name} machine](${name}.svg)`]),
  );
  return { ...Object.fromEntries(svgs), 'visualizations/README.md': index };
}
