/** What a host goes through, in order. `apply` is all of Apply that comes before its intent. */
export const PHASES = [
  'start',
  'strategize',
  'execute',
  'merging',
  'apply',
  'ref move',
  'checkout',
  'clean-up',
];

/** The phase that a stored report tells of. The ref move and the checkout store nothing. */
export function phaseOf({ state, phase, leaves }) {
  if (state === 'TERMINATED') return 'clean-up';
  if (state !== 'ACTIVE' || !phase) return 'start';
  return phase === 'execute' && leaves.pending === leaves.unmerged ? 'merging' : phase;
}
