import type { AttemptInput, AttemptResult } from '../../domain/attempt.js';
import { isAgent } from '../../domain/settings/workers.js';
import { listSome } from '../../domain/wording.js';
import { plainFailure, type Paths } from '../../domain/work.js';
import type { Workbench } from '../workbench.js';

const GAVE_UP = 'the worker changed nothing, though ';

/** A model that leaves all as it was has failed, if there were files to make or a failure to mend. */
export async function resultOfNoChange(
  shop: Workbench,
  { worker, leaf, goal, ...input }: AttemptInput,
  base: string,
  { outputs }: Paths,
): Promise<AttemptResult> {
  if (!isAgent(worker) || goal) return { kind: 'unchanged' };
  const present = outputs.length > 0 ? await (await shop.repository()).files(base, outputs) : [];
  const missing = outputs.filter((output) => !present.some(({ path }) => path === output));
  if (missing.length > 0) {
    const failure = plainFailure('worker', `${GAVE_UP}${listSome(missing)} is still to be written`);
    return { kind: 'failed', failure, change: null };
  }
  const earlier = input.lesson ?? input.earlier;
  const wasJudged = earlier.failure?.kind === 'validation' || earlier.failure?.kind === 'invariant';
  const failure = wasJudged ? earlier.failure : leaf.repair?.failure;
  if (!failure) return { kind: 'unchanged' };
  const what =
    failure.kind === 'invariant'
      ? `an earlier change was refused. ${failure.message}`
      : `${failure.message} before it`;
  const message = failure.message.startsWith(GAVE_UP) ? failure.message : GAVE_UP + what;
  return { kind: 'failed', failure: { ...failure, message }, change: earlier.change };
}
