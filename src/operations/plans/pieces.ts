import { applyReady as answerRequest, finishPiece } from '../../actors/effects/pieces.js';
import type { Watch } from '../../actors/host.js';
import { byCommand, withPlan } from '../../actors/lease.js';
import { newId } from '../../domain/ids.js';
import { Problem, problemOf } from '../../domain/problem.js';
import { reasons } from '../../domain/reasons.js';
import type { PlanRecord } from '../../domain/records/plan.js';
import type { Context } from '../context.js';
import { checkCaughtUp } from './clones.js';
import { recordOf } from './reading.js';
import { show, type PlanView } from './reports.js';

/** Applies what is merged so far. A plan that runs goes on, and one at rest stays so. */
export async function applyReady(
  context: Context,
  prefix: string,
  { signal = new AbortController().signal }: Watch,
): Promise<PlanView> {
  const { id, status } = await recordOf(context, prefix);
  if (status.config.settings.apply.split === 'group') {
    const message = `Plan ${id} is split into branches, which are made together at its end.`;
    throw new Problem('wrong_state', message, `Apply it whole: agents plan apply ${id}`);
  }
  const request = newId();
  const isAnswered = ({ applied }: PlanRecord): boolean => applied.answers.has(request);
  const ask = byCommand(context.services, id, (record) => ({
    command: { type: 'APPLY_READY', request },
    isDone: () => isAnswered(record) || signal.aborted,
  }));
  const record = await withPlan(context.services, id, {
    patient: true,
    elsewhere: ask,
    here: async (writer) => {
      const { record } = writer;
      // A plan that is past this point applies all that there is by itself.
      if (isAnswered(record) || record.status.outcome || record.status.landing) return record;
      await context.host.atRest(writer, async (shop) => {
        await checkCaughtUp(context, record, await shop.repository());
        await finishPiece(shop);
        await answerRequest(shop, signal, request).catch((error: unknown) => {
          if (!signal.aborted) throw error;
        });
      });
      return record;
    },
  });
  const refusal =
    signal.aborted && !isAnswered(record)
      ? reasons.interrupted(id)
      : record.applied.answers.get(request);
  if (refusal) throw problemOf(refusal);
  return show(context, id);
}
