import { readFileSync } from 'node:fs';

import { describe, expect, test } from 'vitest';

import { MACHINES } from '../../scripts/generators/charts.js';
import { diagramOf, statesOf } from '../../scripts/generators/charts/diagram.js';
import { descendantsOf, pathOf, transitionsOf } from '../../scripts/generators/charts/reading.js';

const fileOf = (name) => new URL(`../../visualizations/${name}`, import.meta.url);

const shapeOf = ({ root }) =>
  descendantsOf(root).map((node) => ({
    id: node.id,
    type: node.type,
    initial: node.config.initial,
    effects: node.invoke.map(({ id, src }) => [id, src]),
    transitions: transitionsOf(node)
      .map(({ eventType, target, guard, actions, reenter }) => ({
        eventType,
        reenter,
        target: target?.[0].id,
        isGuarded: guard !== undefined,
        actions: actions.map((action) => action.type ?? action),
      }))
      .sort((a, b) => a.eventType.localeCompare(b.eventType)),
  }));

describe.each(Object.entries(MACHINES))('the %s machine', (name, machine) => {
  const nodes = descendantsOf(machine.root);

  test("loads from Stately's form with the same states and transitions", async () => {
    const { machine: loaded } = await import(fileOf(`${name}.stately.js`));
    expect(shapeOf(loaded)).toEqual(shapeOf(machine));
  });

  test('has an SVG in which a page can find each state, with no style or script', () => {
    const svg = readFileSync(fileOf(`${name}.svg`), 'utf8');
    const paths = [...svg.matchAll(/data-state="(.*?)"/g)].map(([, path]) => path);
    expect(paths).toEqual(nodes.slice(1).map(pathOf));
    expect(svg).not.toMatch(/<style|style=|<script|function|undefined|NaN/);
  });

  test('has each transition drawn or written', () => {
    const { root, arrows } = diagramOf(machine);
    const states = new Map(statesOf(root).map((state) => [state.path, state]));
    const isShown = (from, to) =>
      arrows.some((arrow) => arrow.from === pathOf(from) && arrow.to === pathOf(to)) ||
      states.get(pathOf(from)).jumps.some((line) => line.endsWith(to.key));
    const missing = nodes
      .flatMap(transitionsOf)
      .filter(({ source, target }) => target && !isShown(source, target[0]));
    expect(missing.map(({ source, eventType }) => [source.id, eventType])).toEqual([]);
  });
});
