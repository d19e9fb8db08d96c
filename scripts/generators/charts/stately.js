import { childrenOf, guardName } from './reading.js';

/** A call of `createMachine` on a literal, with names where the machine has functions. */
export function statelyOf({ root }) {
  const config = JSON.stringify({ id: root.id, ...stateConfig(root) }, null, 2);
  return [
    '// Generated from the code by `npm run generate`. Paste it into Import in the Stately editor.',
    "import { createMachine } from 'xstate';",
    '',
    `export const machine = createMachine(${config});`,
    '',
  ].join('\n');
}

/** Leaves out what is empty. */
function present(fields) {
  const has = (value) => (typeof value === 'object' ? Object.keys(value).length > 0 : value);
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => has(value)));
}

function stateConfig(node) {
  const on = (type) => (node.transitions.get(type) ?? []).map(transitionConfig);
  const events = [...node.transitions.keys()].filter((type) => !type.startsWith('xstate.'));
  return present({
    type: ['final', 'parallel'].includes(node.type) && node.type,
    initial: node.config.initial,
    tags: node.tags,
    entry: actionNames(node.entry),
    exit: actionNames(node.exit),
    invoke: node.invoke.map(({ id, src }) =>
      present({
        // XState makes up the others, from the state's path.
        id: !id.includes('.') && id,
        src,
        onDone: on(`xstate.done.actor.${id}`),
        onError: on(`xstate.error.actor.${id}`),
      }),
    ),
    on: Object.fromEntries(events.map((type) => [type, on(type)])),
    after: Object.fromEntries(node.after.map(({ delay, eventType }) => [delay, on(eventType)])),
    always: (node.always ?? []).map(transitionConfig),
    onDone: on(`xstate.done.state.${node.id}`),
    states: Object.fromEntries(childrenOf(node).map((child) => [child.key, stateConfig(child)])),
  });
}

function transitionConfig({ source, target: [target] = [], guard, actions, reenter }) {
  return present({
    guard: guard && guardName(guard),
    target: target && (target.parent === source.parent ? target.key : `#${target.id}`),
    actions: actionNames(actions),
    reenter,
  });
}

/** The functions among them are XState's own, which start and cancel the timer of an `after`. */
function actionNames(actions) {
  return actions.filter((one) => typeof one !== 'function').map((one) => one.type ?? one);
}
