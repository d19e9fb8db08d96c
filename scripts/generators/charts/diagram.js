import { childrenOf, descendantsOf, guardName, pathOf, transitionsOf } from './reading.js';

/** With more ways in than this, arrows from other boxes would bury the chart. */
const MAX_WAYS_IN = 4;
const NOTE_CHARACTERS = 38;

/**
 * What is drawn of a machine, as SVG or as Mermaid. Each transition is in it once: as an arrow, as a
 * `jump` that is written in its source, or as a note if it leaves no state.
 */
export function diagramOf({ root }) {
  const nodes = descendantsOf(root);
  const ways = nodes.flatMap(waysFrom);
  const isCrowded = (target) => {
    const sources = ways.filter(({ to }) => to === target).map(({ from }) => from);
    // A state that no sibling leads to keeps its arrows, or it would seem out of reach.
    return sources.length > MAX_WAYS_IN && sources.some(({ parent }) => parent === target.parent);
  };
  const isJump = ({ from, to }) =>
    from === to ||
    isInside(to, from) ||
    isInside(from, to) ||
    (from.parent !== to.parent && isCrowded(to));
  const nameOf = (node) =>
    nodes.filter(({ key }) => key === node.key).length > 1
      ? node.path.slice(-2).join('.')
      : node.key;

  const stateOf = (node) => ({
    path: pathOf(node),
    name: node.key,
    isFinal: node.type === 'final',
    initial: childrenOf(node).length > 0 ? pathOf(node.initial.target[0]) : null,
    notes: notesOf(node),
    jumps: ways
      .filter((way) => way.from === node && isJump(way))
      .flatMap(({ to, labels }) => wrapped(labels, '', ` → ${nameOf(to)}`)),
    children: childrenOf(node).map(stateOf),
  });
  const arrows = ways
    .filter((way) => !isJump(way))
    .map(({ from, to, labels }) => ({
      from: pathOf(from),
      to: pathOf(to),
      label: labels.join(',\n'),
    }));
  return { root: stateOf(root), arrows };
}

export const statesOf = (state) => [state, ...state.children.flatMap(statesOf)];

const isInside = (node, ancestor) => node.id.startsWith(`${ancestor.id}.`);

/** The transitions of a state, one for each target. */
function waysFrom(from) {
  const labels = new Map();
  for (const transition of transitionsOf(from).filter(({ target }) => target)) {
    const [to] = transition.target;
    labels.set(to, new Set([...(labels.get(to) ?? []), labelOf(transition, from)]));
  }
  return [...labels].map(([to, names]) => ({ from, to, labels: [...names] }));
}

function labelOf({ eventType, guard }, node) {
  const actor = node.invoke.length > 1 && node.invoke.find(({ id }) => eventType.endsWith(id));
  const event = eventType
    .replace(/^xstate\.(done|error)\..*/, actor ? `${actor.src} $1` : '$1')
    .replace(/^xstate\.after\.(\w+).*/, 'after $1');
  if (guard) return `${event} [${guardName(guard)}]`.trim();
  const isLastResort = transitionsOf(node).some((one) => one.eventType === eventType && one.guard);
  return isLastResort ? `${event} [else]`.trim() : event || 'always';
}

/** A state's effects, and the events that it handles without being left. */
function notesOf(node) {
  const handled = transitionsOf(node).filter(({ target }) => !target);
  const sources = node.invoke.map(({ src }) => src);
  return [
    ...wrapped(sources, 'invoke '),
    ...wrapped([...new Set(handled.map((one) => labelOf(one, node)))], 'on '),
  ];
}

/** A list as short lines, each of which reads alone. */
function wrapped(items, before, after = '') {
  const lines = [];
  for (const item of items) {
    const longer = `${lines.at(-1)}, ${item}`;
    if (lines.length > 0 && (before + longer + after).length <= NOTE_CHARACTERS)
      lines[lines.length - 1] = longer;
    else lines.push(item);
  }
  return lines.map((line) => before + line + after);
}
