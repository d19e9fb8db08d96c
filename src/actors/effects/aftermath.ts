import { objection, sideEffectsOf } from '../../domain/prevention/calls.js';
import type { Suspicion } from '../../domain/prevention/findings.js';
import type { Leaf } from '../../domain/work.js';
import type { Capture } from '../../services/workspace/workspace.js';
import type { Workbench } from '../workbench.js';

export interface Aftermath {
  leaf: Leaf;
  base: string;
  capture: Capture;
  /** The work is that of a model or an outside agent. */
  isChosen: boolean;
  stage: 'call' | 'change';
}

/** What the write scope, the action and the strategy have against the work in a workspace. */
export async function objectionsTo(
  shop: Workbench,
  { leaf, base, capture, isChosen, stage }: Aftermath,
): Promise<Suspicion[]> {
  const stray = shop.checkWrites(leaf, capture.written);
  if (stray) return [objection('scope', stray.message, stage)];
  const { config } = shop.record.status;
  if (leaf.step && !config.action?.read_only) return [];
  const [repository, { commit, written }] = [await shop.repository(), capture];
  const created = config.settings.strategy.operations
    ? await repository.addedPaths(base, commit)
    : [];
  const sizes = isChosen ? await repository.files(commit, written) : null;
  return sideEffectsOf(config, { ...capture, created, sizes }).map(([rule, clause]) =>
    objection(rule, `the worker ${clause}`, stage),
  );
}
