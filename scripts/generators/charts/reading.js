// What the three forms of a chart read from XState's state nodes.

export const childrenOf = (node) => Object.values(node.states);
export const descendantsOf = (node) => [node, ...childrenOf(node).flatMap(descendantsOf)];
export const pathOf = (node) => node.path.join('.');
export const transitionsOf = (node) => [
  ...[...node.transitions.values()].flat(),
  ...(node.always ?? []),
];

/** XState's `not`, `and` and `or` are functions that keep their operands. */
export function guardName(guard) {
  if (typeof guard === 'string') return guard;
  if (typeof guard !== 'function') return [guard.type, ...wordsIn(guard.params)].join(' ');
  if (!guard.guards) throw new Error('A guard has no name. Give it one in setup().');
  const operands = guard.guards.map(guardName);
  return guard.name === 'not' ? `not ${operands[0]}` : operands.join(` ${guard.name} `);
}

/** The fixed words among a guard's parameters, such as `landed` in `[event.output, 'landed']`. */
function wordsIn(params) {
  const anything = new Proxy({}, { get: () => anything });
  const given = typeof params === 'function' ? params(anything) : params;
  return [given].flat().filter((one) => typeof one === 'string');
}
