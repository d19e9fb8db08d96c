// Generates paths from a machine's graph, and walks each with a real actor whose effects the test
// resolves by hand. A model says what the world may do, and what must hold in every state.
import { getAdjacencyMap, getShortestPaths } from '@xstate/graph';
import { TestModel } from '@xstate/test';
import { expect } from 'vitest';
import { createActor, fromPromise, getStateNodes, initialTransition, transition } from 'xstate';

const mapValues = (object, map) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value, key)]));

/**
 * - `worlds`: functions that each make a fresh world, which has the machine's `input`.
 * - `actions`: by name, what each of the machine's actions does to the world.
 * - `effects`: by name, the results that each effect may have. An Error is a rejection.
 * - `events(snapshot, world)`: what may be sent. `happen(event, world)` notes it in the world.
 * - `key(snapshot, world)`: what tells two states apart, besides the state's value.
 * - `check(snapshot, world)`: the invariants, asserted on the real actor.
 */
export async function testMachine(model) {
  const reached = new Set();
  for (const makeWorld of model.worlds) {
    const logic = replayingLogic(model, makeWorld);
    const options = { events: (state) => state.next, serializeState: (state) => state.key };
    const testModel = new TestModel(logic, options);
    for (const path of pathsOverEveryEdge(logic, options)) {
      await walk(model, makeWorld(), testModel, path, reached);
    }
  }
  const missed = partsOf(model.machine.root).filter((part) => !reached.has(part));
  expect(missed, 'states and transitions that no path reached').toEqual([]);
}

/** Contexts hold things that are updated in place, so each step starts again from a fresh world. */
function replayingLogic(model, makeWorld) {
  const machine = model.machine.provide({
    actors: mapValues(model.effects, () => fromPromise(() => new Promise(() => {}))),
  });
  const replay = (history) => {
    const world = makeWorld();
    const perform = ([snapshot, actions]) => {
      for (const { type, params } of actions) model.actions[type]?.(params, world);
      return snapshot;
    };
    let snapshot = perform(initialTransition(machine, world.input));
    for (const event of history) {
      model.happen?.(event, world);
      snapshot = perform(transition(machine, snapshot, event));
    }
    const key = JSON.stringify([snapshot.value, model.key(snapshot, world)]);
    const next = snapshot.status === 'active' ? nextEvents(model, snapshot, world) : [];
    return { status: 'active', value: snapshot.value, history, key, next, after: new Map() };
  };
  // The graph is traversed more than once, and a step is replayed only the first time.
  const initial = replay([]);
  return {
    getInitialSnapshot: () => initial,
    transition({ history, after }, event) {
      if (!after.has(event)) after.set(event, replay([...history, event]));
      return after.get(event);
    },
  };
}

function nextEvents(model, snapshot, world) {
  const results = Object.entries(snapshot.children).flatMap(([id, { src }]) =>
    model.effects[src](snapshot, world).map((result) =>
      result instanceof Error
        ? { type: `xstate.error.actor.${id}`, id, src, error: result }
        : { type: `xstate.done.actor.${id}`, id, src, output: result },
    ),
  );
  const nodes = getStateNodes(model.machine.root, snapshot.value);
  const timers = [
    ...new Set(nodes.flatMap(({ after }) => after.map(({ eventType }) => eventType))),
  ];
  return [...results, ...timers.map((type) => ({ type })), ...model.events(snapshot, world)];
}

/** The shortest path to each state, and one over each kind of edge that those leave out. */
function pathsOverEveryEdge(logic, options) {
  const paths = new Map(getShortestPaths(logic, options).map((path) => [path.state.key, path]));
  const extended = new Map();
  for (const { state, transitions } of Object.values(getAdjacencyMap(logic, options))) {
    for (const step of Object.values(transitions)) {
      const steps = [...paths.get(state.key).steps, step];
      extended.set(JSON.stringify([state.value, step.event, step.state.value]), {
        state: step.state,
        steps,
      });
    }
  }
  // A walk checks every state on its way, so a path that begins another needs no walk of its own.
  const all = [...paths.values()];
  const passed = new Set(all.map(({ steps }) => steps.at(-2)?.state.key));
  return [...all.filter(({ state }) => !passed.has(state.key)), ...extended.values()];
}

async function walk(model, world, testModel, path, reached) {
  const [pending, timers] = [new Map(), new Set()];
  const machine = model.machine.provide({
    actions: mapValues(model.actions, (perform) => (_, params) => perform(params, world)),
    actors: mapValues(model.effects, () =>
      fromPromise(
        ({ self }) => new Promise((resolve, reject) => pending.set(self.id, { resolve, reject })),
      ),
    ),
  });
  const actor = createActor(machine, {
    input: world.input,
    inspect(event) {
      if (event.type !== '@xstate.microstep') return;
      for (const found of event._transitions) reached.add(nameOf(found)).add(found.source.id);
      for (const { id } of event.snapshot._nodes) reached.add(id);
    },
    clock: {
      setTimeout: (fire) => timers.add(fire) && fire,
      clearTimeout: (fire) => timers.delete(fire),
    },
  });
  for (const { id } of actor.start().getSnapshot()._nodes) reached.add(id);

  const perform = async ({ event }) => {
    if (event.type === 'xstate.init') return;
    model.happen?.(event, world);
    if (event.type.startsWith('xstate.done.actor')) pending.get(event.id).resolve(event.output);
    else if (event.type.startsWith('xstate.error')) pending.get(event.id).reject(event.error);
    else if (event.type.startsWith('xstate.after'))
      for (const fire of [...timers]) timers.delete(fire) && fire();
    else actor.send(event);
    await new Promise((resolve) => setImmediate(resolve));
  };
  const check = (state) => {
    expect(actor.getSnapshot().error).toBeUndefined();
    expect(actor.getSnapshot().value).toEqual(state.value);
    model.check(actor.getSnapshot(), Object.assign(world, { timers: timers.size }));
  };
  const events = Object.fromEntries(path.steps.map(({ event }) => [event.type, perform]));
  await testModel.testPath(path, { events, states: { '*': check } }).finally(() => actor.stop());
}

/** The names of a state, of its transitions, and of all that is below it. */
function partsOf(node) {
  const own = [...[...node.transitions.values()].flat(), ...(node.always ?? [])];
  return [node.id, ...own.map(nameOf), ...Object.values(node.states).flatMap(partsOf)];
}

/** Its place tells it from one that differs only in its guard's parameters or in its actions. */
function nameOf(found) {
  const { source, eventType, guard, target } = found;
  const place = (eventType ? source.transitions.get(eventType) : source.always).indexOf(found) + 1;
  const condition = guard ? ` [${guard.type ?? guard.name ?? guard}]` : '';
  return `${source.id}: ${eventType || 'always'} #${place}${condition} → ${target?.[0].id ?? 'stay'}`;
}

/** The top-level state of a snapshot. */
export const lifecycleOf = ({ value }) =>
  typeof value === 'string' ? value : Object.keys(value)[0];
