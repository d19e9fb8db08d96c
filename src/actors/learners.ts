import { messageOf } from '../domain/problem.js';
import type { PlanRecord } from '../domain/records/plan.js';
import type { PlanWriter } from './plan-writer.js';
import type { Services } from './services.js';

/** `rested`: it is SUSPENDED or ERRORED. `ended`: it is TERMINATED. `undone`: by `plan undo`. */
type Occasion = 'rested' | 'ended' | 'undone';

/** What outlasts plans, and is kept up from them. */
export interface Learner {
  /** What a notice calls it, if it fails. */
  name: string;
  /** It runs under the plan's lease, once the facts are durable. It may hear of one occasion twice. */
  learn(
    services: Services,
    record: PlanRecord,
    occasion: Occasion,
    writer: PlanWriter,
  ): Promise<void>;
}

/** A learner that fails costs neither the plan nor the other learners anything. */
export async function teach(
  learners: readonly Learner[],
  services: Services,
  writer: PlanWriter,
): Promise<void> {
  await writer.flushed();
  const { record } = writer;
  for (const learner of learners) {
    await learner.learn(services, record, occasionOf(record), writer).catch((error: unknown) => {
      writer.notice(`This plan was not recorded in ${learner.name}: ${messageOf(error)}`);
    });
  }
  await writer.flushed();
}

function occasionOf({ status, applied }: PlanRecord): Occasion {
  if (applied.undo?.complete) return 'undone';
  return status.state === 'TERMINATED' ? 'ended' : 'rested';
}
