import { statesOf } from './diagram.js';

const idOf = (path) => path.replaceAll('.', '_');
const parentOf = (path) => path.split('.').slice(0, -1).join('.');

/** A `stateDiagram-v2`. A line inside a box makes its states members, so arrows between boxes come last. */
export function mermaidOf({ root, arrows }, name) {
  const arrowLine = ({ from, to, label }) =>
    `${idOf(from)} --> ${idOf(to)}: ${label.replaceAll('\n', '<br>')}`;
  const isLocal = ({ from, to }) => parentOf(from) === parentOf(to);

  const inside = ({ path, initial, children }) => [
    ...children.flatMap(stateLines),
    `[*] --> ${idOf(initial)}`,
    ...arrows.filter((arrow) => isLocal(arrow) && parentOf(arrow.from) === path).map(arrowLine),
    ...children.filter(({ isFinal }) => isFinal).map((child) => `${idOf(child.path)} --> [*]`),
  ];
  const stateLines = (state) => {
    const [id, lines] = [idOf(state.path), [...state.notes, ...state.jumps]];
    const head = `state "${state.name}" as ${id}`;
    if (state.children.length === 0) return [head, ...lines.map((line) => `${id}: ${line}`)];
    return [`${head} {`, ...indented([...aside(state), ...inside(state)]), '}'];
  };
  // A box has no room for text, so what holds throughout it stands apart, inside it.
  const aside = ({ path, name, notes, jumps }) => {
    const [id, lines] = [`${idOf(path)}_all`, [...notes, ...jumps]];
    if (lines.length === 0) return [];
    return [`state "throughout ${name}" as ${id}`, ...lines.map((line) => `${id}: ${line}`)];
  };
  const asides = statesOf(root).filter((state) => state.initial && aside(state).length > 0);
  const body = [
    `accTitle: The ${name} machine`,
    ...aside(root),
    ...inside(root),
    ...arrows.filter((arrow) => !isLocal(arrow)).map(arrowLine),
    'classDef aside fill:none,stroke-dasharray:3 3',
    ...asides.map(({ path }) => `class ${idOf(path)}_all aside`),
  ];
  return `${['stateDiagram-v2', ...indented(body)].join('\n')}\n`;
}

const indented = (lines) => lines.map((line) => `  ${line}`);
