import { must } from '../../domain/collections.js';
import { forecast } from '../../domain/gate/forecast.js';
import type { Request } from '../../domain/gate/request.js';
import { requests } from '../../domain/gate/requests.js';
import type { GateVerdict } from '../../domain/gate/verdicts.js';
import { UNTOUCHED } from '../../domain/paths.js';
import { withAllWorkers } from '../../domain/turns.js';
import type { Clearance } from '../../machines/leaf.js';
import { enforce } from '../keeper.js';
import type { Workshop } from '../workshop.js';
import { estimateFor } from './estimating.js';
import { foreseeWork } from './foresight.js';

/** A leaf asks to run its worker, or to submit its change. */
export async function clearLeaf(
  shop: Workshop,
  signal: AbortSignal,
  clearance: Clearance,
): Promise<GateVerdict> {
  const [gatekeeper, { leaf }] = [await shop.gatekeeper(), clearance];
  shop.freeSlot(leaf.id);
  if ('worker' in clearance) {
    // The leaf that gets its slot may have to wait for what it had reserved.
    gatekeeper.release(leaf.id);
    await shop.takeSlot(leaf.id, signal);
    return gatekeeper.admit(leaf.id, requests.leaf(leaf, clearance.worker, shop.settings), signal);
  }
  const { change } = clearance;
  // The denylist may have grown while it was held.
  if (shop.record.tree.record(leaf.id).isHeld) {
    const written = await (await shop.repository()).changedPaths(change.base, change.commit);
    const footprint = { ...UNTOUCHED, written, deleted: new Set(change.deletions) };
    const violation = gatekeeper.violationIn(
      requests.footprint(leaf, 'the change', footprint, change.deletions),
    );
    if (violation) return { kind: 'halt', violation };
  }
  const cleared = shop.record.agents.deletions.get(leaf.id);
  return gatekeeper.submit(leaf.id, requests.change(leaf, change, cleared), signal);
}

/** One report, in place of the same one half-way through the work. */
export async function enforceCommands(shop: Workshop): Promise<void> {
  enforce(
    await shop.gatekeeper(),
    requests.planCommands(withAllWorkers(shop.settings, shop.record.tree)),
  );
}

/** Resolves to whether the plan may start on its tree. */
export async function clearExecution(shop: Workshop, signal: AbortSignal): Promise<boolean> {
  const { record, writer } = shop;
  await enforceCommands(shop);
  await foreseeWork(shop);
  const estimate = await estimateFor(shop.services, record);
  for (const message of forecast(record, estimate)) writer.notice(message);
  return isAllowed(shop, signal, requests.strategy(record));
}

/** Resolves to whether the plan may apply its head. */
export async function clearApply(shop: Workshop, signal: AbortSignal): Promise<boolean> {
  await enforceCommands(shop);
  return shop.record.batches.length === 0 || isAllowed(shop, signal, await applyRequest(shop));
}

export async function applyRequest(shop: Workshop): Promise<Request> {
  const { record } = shop;
  const { floor, head, fixupDeletions } = record;
  const changed =
    fixupDeletions.size > 0
      ? await (await shop.repository()).changedPaths(must(floor), must(head))
      : [];
  return requests.apply(
    record,
    changed.filter((path) => fixupDeletions.has(path)),
  );
}

async function isAllowed(shop: Workshop, signal: AbortSignal, request: Request): Promise<boolean> {
  return (await (await shop.gatekeeper()).consult(request, signal)).kind === 'allow';
}
