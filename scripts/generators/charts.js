import { machines } from '#dist/index.js';

import { diagramOf } from './charts/diagram.js';
import { mermaidOf } from './charts/mermaid.js';
import { statelyOf } from './charts/stately.js';
import { svgOf } from './charts/svg.js';
import { page, table } from './markdown.js';

const JOBS = {
  session: 'A period of work, and the parent of its plans.',
  plan: 'One run of a goal: Strategize, Execute, Apply.',
  group: 'A subplan with children. It keeps a child alive while a leaf under it is at work.',
  leaf: 'A subplan that does the work. It tries each worker in turn, then waits for the merge queue.',
  attempt: 'One try of one worker at one leaf, in a private workspace.',
  agent: 'The loop of the built-in agent: plan, act, observe.',
  scheduler: 'Decides which leaves run, for the whole plan.',
  'merge-queue': 'Merges changes in batches, and splits a batch that fails its validations.',
  vm: 'One user’s VM: booted or restored, claimed by leaves, snapshotted and stopped.',
};

export const MACHINES = Object.fromEntries(
  Object.entries(machines).map(([name, machine]) => [
    name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`),
    machine,
  ]),
);

const LEGEND = [
  ['A dot', 'Leads to the first state of its box.'],
  ['A double border', 'A final state.'],
  [
    '`EVENT [guard]`',
    'The event, and the guard that has to hold. With no event, it is tried at once.',
  ],
  ['`[else]`', 'Taken when no guard for the same event holds.'],
  ['`invoke effect`', 'What runs while the state lasts. It ends in `done` or `error`.'],
  ['`on EVENT`', 'Handled without leaving the state.'],
  [
    '`EVENT → state`',
    'A transition that is written in its source, where an arrow would crowd the chart.',
  ],
];

function indexPage() {
  const names = Object.keys(MACHINES);
  const forms = (name) =>
    `[SVG](${name}.svg), [Mermaid](${name}.mmd), [Stately](${name}.stately.js)`;
  return page(
    '# Statecharts',
    'One for each machine in `src/machines/`. To see them at work, use [`--inspect`](../docs/inspector.md).',
    table(
      ['machine', 'job', 'as'],
      names.map((name) => [`[${name}](#${name})`, JOBS[name], forms(name)]),
    ),
    "To open one in [Stately's editor](https://stately.ai/docs/import-from-code), paste its `.stately.js` file into Import. It has every state and transition, and the names of the guards, actions and effects without their code.",
    table(['in a chart', 'means'], LEGEND),
    names.flatMap((name) => [`## ${name}`, `![The ${name} machine](${name}.svg)`]),
  );
}

export async function charts() {
  const files = { 'visualizations/README.md': indexPage() };
  for (const [name, machine] of Object.entries(MACHINES)) {
    const diagram = diagramOf(machine);
    files[`visualizations/${name}.svg`] = await svgOf(diagram, name);
    files[`visualizations/${name}.mmd`] = mermaidOf(diagram, name);
    files[`visualizations/${name}.stately.js`] = statelyOf(machine);
  }
  return files;
}
