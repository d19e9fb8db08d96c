import { StateMachine } from 'xstate';

const BOUND = [
  'transition',
  'getInitialSnapshot',
  'getPersistedSnapshot',
  'restoreSnapshot',
  'start',
];

/**
 * XState parses a chart again at each `provide`. A host does that once, and the simulator starts
 * hundreds of hosts a second. The parsed states never look at the effects, so here they are shared.
 */
export function shareParsedCharts() {
  StateMachine.prototype.provide = function (given) {
    const machine = Object.assign(Object.create(StateMachine.prototype), this);
    machine.implementations = { ...this.implementations };
    for (const [kind, effects] of Object.entries(given))
      machine.implementations[kind] = { ...this.implementations[kind], ...effects };
    for (const name of BOUND) machine[name] = StateMachine.prototype[name].bind(machine);
    return machine;
  };
}
