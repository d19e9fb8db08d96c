import { fromCallback, type CallbackActorLogic, type EventObject } from 'xstate';

import { capacityFor } from '../../domain/scheduling/capacity.js';
import { count } from '../../domain/wording.js';
import type { Workshop } from '../workshop.js';

const MEASURE_EVERY_MS = 250;

export function watchCapacity(shop: Workshop): CallbackActorLogic<EventObject> {
  return fromCallback(({ sendBack }) => {
    let [lastSlots, hasWarned, isWatching] = [0, false, true];
    const measure = async (): Promise<void> => {
      // A node takes no more than it has slots for.
      if (await shop.services.cluster()) {
        clearInterval(timer);
        return sendBack({ type: 'CAPACITY', slots: shop.settings.execution.max_parallel_subplans });
      }
      const pool = await shop.pool();
      // A disk that cannot be measured limits nothing. If it is broken, the leaves say so.
      const workspaces = await pool.room().catch(() => Infinity);
      if (!isWatching) return;
      const { running, queued } = shop.record.tree.tallyOf(null);
      const headroom = { workspaces, freeMemoryBytes: shop.services.machine.freeMemoryBytes() };
      const { slots, limitedBy } = capacityFor(shop.settings.execution, headroom, running);
      if (limitedBy && running >= slots && queued > 0 && !hasWarned) {
        hasWarned = true;
        const message = `Free ${limitedBy} is short, so only ${count(slots, 'leaf', 'leaves')} can run at once.`;
        shop.writer.notice(message);
      }
      if (slots !== lastSlots) sendBack({ type: 'CAPACITY', slots });
      lastSlots = slots;
    };
    void measure();
    const timer = setInterval(() => void measure(), MEASURE_EVERY_MS);
    return () => {
      isWatching = false;
      clearInterval(timer);
    };
  });
}
