import type { Correction } from '../domain/correction/correction.js';
import { checkPossible } from '../domain/correction/obstacles.js';
import { correctionFacts } from '../domain/correction/warnings.js';
import { hasCorrection } from '../domain/records/corrections.js';
import type { PlanRecord } from '../domain/records/plan.js';
import { leavesReset } from '../domain/records/resets.js';
import { byCommand } from './lease.js';
import type { PlanWriter } from './plan-writer.js';
import type { Services } from './services.js';

/** Corrects a plan that has no actor. Returns the leaves that start afresh, or have left the tree. */
export function correctAtRest(writer: PlanWriter, correction: Correction): string[] {
  const { record } = writer;
  const before = record.tree.leaves.map(({ id }) => id);
  const apply = (one: Correction): string[] => {
    checkPossible(record, one);
    const facts = correctionFacts(record, one);
    for (const fact of facts) writer.write(fact);
    return facts.flatMap(leavesReset);
  };
  // A host that stopped may have left one that it had only begun, perhaps this one.
  const begun = record.status.correction ? apply(record.status.correction) : [];
  const own = hasCorrection(record, correction.id) ? [] : apply(correction);
  return [...begun, ...own, ...before.filter((id) => !record.tree.subplans.has(id))];
}

/** An `elsewhere` that has the plan's host apply it. */
export function correctByHost(
  services: Services,
  planId: string,
  correction: Correction,
): () => Promise<PlanRecord | undefined> {
  return byCommand(services, planId, (record) => ({
    command: { type: 'CORRECT', correction },
    isDone() {
      if (!hasCorrection(record, correction.id)) checkPossible(record, correction);
      return record.corrections.history.some(({ id }) => id === correction.id);
    },
  }));
}
