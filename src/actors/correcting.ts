import type { Correction } from '../domain/correction/correction.js';
import { sparedBy } from '../domain/correction/impact.js';
import { checkPossible } from '../domain/correction/obstacles.js';
import { correctionFacts } from '../domain/correction/warnings.js';
import { hasCorrection } from '../domain/records/corrections.js';
import type { PlanRecord } from '../domain/records/plan.js';
import { leavesReset } from '../domain/records/resets.js';
import { isAfterPilot } from '../domain/strategy/pilot.js';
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
  if (isAfterPilot(record) && correction.mode !== 'take') reopenPilot(writer);
  // A host that stopped may have left one that it had only begun, perhaps this one.
  const begun = record.status.correction ? apply(record.status.correction) : [];
  const own = hasCorrection(record, correction.id) ? [] : apply(correction);
  return [...begun, ...own, ...before.filter((id) => !record.tree.subplans.has(id))];
}

/** To correct a pilot is not yet to accept it. */
function reopenPilot(writer: PlanWriter): void {
  const { tree, corrections } = writer.record;
  const leaves = tree.leaves
    .map(({ id }) => id)
    .filter((id) => tree.record(id).started || corrections.taken.has(id));
  writer.write({ type: 'PILOT_REQUESTED', data: { size: leaves.length } });
  writer.write({ type: 'PILOT_CHOSEN', data: { leaves } });
}

/** How the one who corrects a running plan waits for it. */
export interface Patience {
  /** Both end the wait once the host has the correction on record. */
  detach?: boolean;
  signal?: AbortSignal;
  /** Hears that the host has it, and first lets this many other workers finish. */
  onWait?: (workers: number) => void;
}

/** An `elsewhere` that has the plan's host apply it. */
export function correctByHost(
  services: Services,
  planId: string,
  correction: Correction,
  { detach, signal, onWait }: Patience,
): () => Promise<PlanRecord | undefined> {
  let isHeard = false;
  return byCommand(services, planId, (record) => ({
    command: { type: 'CORRECT', correction },
    isDone() {
      if (!hasCorrection(record, correction.id)) {
        checkPossible(record, correction);
        return false;
      }
      if (record.status.correction?.id !== correction.id) return true;
      const spared = isHeard ? [] : sparedBy(record, correction);
      if (spared.length > 0) onWait?.(spared.length);
      isHeard = true;
      return Boolean(detach) || Boolean(signal?.aborted);
    },
  }));
}
