import { useState } from 'preact/hooks';

import { reasonOf, type Reason } from '../../domain/problem.js';
import type { PlanView } from '../../index.js';
import { go, route } from './route.js';

export interface Deed {
  isBusy: boolean;
  problem?: Reason;
  /** Resolves to whether it was done. Work that goes to a follow-up plan takes the page there. */
  run: (work: () => Promise<PlanView>) => Promise<boolean>;
}

export function useDeed(): Deed {
  const [state, set] = useState<Omit<Deed, 'run'>>({ isBusy: false });
  const run: Deed['run'] = async (work) => {
    const { plan } = route.value;
    set({ isBusy: true });
    try {
      const { id } = await work();
      if (plan && plan === route.value.plan && !id.startsWith(plan.toLowerCase())) go({ plan: id });
      set({ isBusy: false });
      return true;
    } catch (error) {
      set({ isBusy: false, problem: reasonOf(error) });
      return false;
    }
  };
  return { ...state, run };
}
