import { commitMessages } from '../../domain/applying/commit-messages.js';
import { must } from '../../domain/collections.js';
import { Problem, reasonOf, type Reason } from '../../domain/problem.js';
import { reasons } from '../../domain/reasons.js';
import { unapplied } from '../../domain/records/plan.js';
import { validationName } from '../../domain/settings/schema.js';
import { judgesPaths, validationsFor } from '../../domain/validations.js';
import { MAX_LANDING_TRIES, type LandingResult } from '../../domain/work.js';
import type { Workshop } from '../workshop.js';
import { findTarget, unappliedStack } from './apply.js';
import { applyRequest, enforceCommands } from './clearance.js';
import { checkStack } from './invariants.js';
import { draftsOf, rebuild, validatePart } from './rebuilding.js';

/** Applies what is merged so far. The plan's head is not moved, so its leaves and its queue go on. */
export async function applyReady(
  shop: Workshop,
  signal: AbortSignal,
  request: string,
): Promise<undefined> {
  const refusal = await applyPiece(shop, signal).catch((error: unknown) => {
    // A piece that is half applied stops the plan. Any other trouble is only the asker's.
    if (signal.aborted || shop.record.applied.intent || !(error instanceof Problem)) throw error;
    return reasonOf(error);
  });
  shop.writer.write({ type: 'PIECE_ANSWERED', data: { request, refusal } });
}

async function applyPiece(shop: Workshop, signal: AbortSignal, tries = 1): Promise<Reason | null> {
  const { record, writer } = shop;
  const repository = await shop.repository();
  const ready = await unappliedStack(shop);
  if (!ready) return null;
  if (record.status.correction) {
    const hint = `Finish it: agents plan resume ${record.id}`;
    throw new Problem('wrong_state', 'A correction of this plan is only half made.', hint);
  }
  await enforceCommands(shop);
  if (!(await shop.gatekeeper()).allows(await applyRequest(shop)))
    return reasons.pieceUnapproved(record.id);
  const green = validationsFor
    .merge(shop.settings)
    .filter((one) => !judgesPaths(one) && record.greenSince.has(validationName(one)));
  const { ref, from } = await findTarget(shop);
  const base = from ?? must(record.origin).base;
  const strays = record.applied.strays || base !== must(record.origin).base;
  const stack = strays ? await rebuild(shop, signal, base, ready.batches, green) : ready;
  if ('failure' in stack) return reasons.pieceFailed(record.id, stack.failure);
  const failure = strays ? null : await validatePart(shop, signal, stack, true);
  if (failure) return reasons.pieceFailed(record.id, failure);

  const { breaches } = await checkStack(shop, signal, stack);
  if (breaches.length > 0) return reasons.pieceConstrained(record.id, breaches);

  const title = `part ${record.applied.pieces.length + 1}`;
  const drafts = await draftsOf(shop, stack, commitMessages.part(record, title, unapplied(stack)));
  const landing = { ref, from, to: await repository.commitAsUser(record.id, base, drafts) };
  signal.throwIfAborted();
  const data = { landing, base, head: ready.head, batches: ready.batches.length, strays };
  writer.write({ type: 'PIECE_INTENDED', data });
  await writer.flushed();
  const result = await landPiece(shop, false);
  if (result.kind === 'missed') {
    return tries < MAX_LANDING_TRIES
      ? applyPiece(shop, signal, tries + 1)
      : reasons.branchRestless(ref, `agents plan apply ${record.id} --ready`);
  }
  return result.kind === 'blocked' ? reasons.pieceBlocked(record.id, result.obstacle) : null;
}

/** Settles the piece that a host was killed in, if there is one. */
export async function finishPiece(shop: Workshop): Promise<void> {
  if (shop.record.applied.intent) await landPiece(shop, true);
}

async function landPiece(shop: Workshop, finishOnly: boolean): Promise<LandingResult> {
  const { record, writer } = shop;
  const { landing } = must(record.applied.intent);
  const result = await (await shop.repository()).land(landing, { planId: record.id, finishOnly });
  writer.write(
    result.kind === 'landed'
      ? { type: 'PIECE_APPLIED', data: { commit: landing.to, kept: result.kept } }
      : { type: 'PIECE_ABANDONED', data: {} },
  );
  return result;
}
