import { useEffect, useState } from 'preact/hooks';

import { emptyReel, type Reel } from '../../domain/chronicle/reel.js';
import { reasonOf, type Reason } from '../../domain/problem.js';
import type { PlanView } from '../../index.js';
import { ask, RETRY_MS, sleep } from './line.js';

/** A busy plan has news at every moment, and nobody reads faster than this. */
const BETWEEN_NEWS_MS = 250;

export interface Following {
  plan?: PlanView;
  /** Once all of the history so far has come. */
  reel?: Reel;
  /** Until then, the share of it that has. */
  share: number;
  /** Why it is not up to date. It keeps trying. */
  problem?: Reason;
}

/** The report comes first and at once, whatever the plan's size. */
export function useFollowing(id: string): Following {
  const [following, set] = useState<Following>({ share: 0 });
  useEffect(() => {
    const leaving = new AbortController();
    void follow(id, (change) => set((last) => ({ ...last, ...change })), leaving.signal);
    return () => leaving.abort();
  }, [id]);
  return following;
}

async function follow(
  id: string,
  tell: (change: Partial<Following>) => void,
  signal: AbortSignal,
): Promise<void> {
  let [reel, first, isWhole] = [emptyReel(), undefined as PlanView | undefined, false];
  while (!signal.aborted) {
    try {
      if (!first) tell({ plan: (first = await ask('plan.show', { plan: id }, signal)) });
      const { plan, reel: more } = await ask('reel', { plan: first.id, since: reel.seq }, signal);
      const hasNews = more.seq > reel.seq;
      if (hasNews) reel = joined(reel, more);
      isWhole ||= reel.seq >= first.seq;
      tell({ plan, problem: undefined, ...(isWhole ? { reel } : { share: reel.seq / first.seq }) });
      // The server waits for news of any plan but one that has ended.
      if (isWhole) await sleep(hasNews || plan.state !== 'TERMINATED' ? BETWEEN_NEWS_MS : RETRY_MS);
    } catch (error) {
      if (signal.aborted) return;
      const problem = reasonOf(error);
      tell({ problem });
      if (problem.code === 'not_found' || problem.code === 'bad_input') return;
      await sleep(RETRY_MS);
    }
  }
}

/** A list that has not grown stays the same one, so that nothing is worked out from it again. */
function joined(reel: Reel, more: Reel): Reel {
  const join = <T>(a: T[], b: T[]): T[] => (b.length > 0 ? a.concat(b) : a);
  return {
    ...more,
    nodes: join(reel.nodes, more.nodes),
    marks: join(reel.marks, more.marks),
    moments: join(reel.moments, more.moments),
    checks: join(reel.checks, more.checks),
  };
}
