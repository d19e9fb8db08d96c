import { sum } from '../../domain/collections.js';
import { count } from '../../domain/wording.js';
import type { PlanFinding, PlanView } from '../../index.js';
import { oneLine } from './paint.js';
import { table } from './table.js';

const LAYERS = { 1: 'decisions', 2: 'calls', 3: 'invariants', 4: 'prediction' };

export function findingTable(findings: readonly PlanFinding[]): string {
  const rows = findings.map(({ id, layer, severity, false_positive, subplan_id, message }) => [
    id,
    LAYERS[layer],
    false_positive ? 'dismissed' : severity,
    subplan_id ?? '-',
    message,
  ]);
  return table(['FINDING', 'LAYER', 'SEVERITY', 'SUBPLAN', 'MESSAGE'], rows, 'No findings.');
}

/** For a plan's report. */
export function preventionLines({
  id,
  invariants,
  prevention_metrics: layers,
}: PlanView): string[] {
  const lines = invariants
    .filter(({ status }) => status !== 'pending' && status !== 'violated')
    .map(({ name, status, message }) =>
      oneLine(`Invariant "${name}": ${status}${message ? `, as ${message}` : ''}.`),
    );
  const total = sum(layers, ({ findings }) => findings);
  const shares = layers
    .filter(({ findings }) => findings > 0)
    .map(
      ({ layer, findings, false_positives }) =>
        `${findings} by ${LAYERS[layer]}${false_positives > 0 ? `, ${false_positives} of them false` : ''}`,
    );
  return total > 0
    ? [...lines, `${count(total, 'finding')} (${shares.join('; ')}): agents plan findings ${id}`]
    : lines;
}
