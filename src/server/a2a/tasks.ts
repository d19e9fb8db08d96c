import { isUtf8 } from 'node:buffer';

import type { Artifact, Part, Task } from '@a2a-js/sdk';

import { Problem } from '../../domain/problem.js';
import { isUnderWay } from '../../domain/views/report.js';
import type { PlanView } from '../../index.js';
import type { Counter } from '../../runtime.js';
import { Refusal } from '../refusals.js';
import { dataPart, DIFF_TYPE, part } from './parts.js';
import { statusOf } from './status.js';

/** Escaped as JSON, it still fits the 4 MiB that the SDK's client takes for one event. */
const MAX_INLINE_DIFF_BYTES = 512 * 1024;

/** One caller's plans, as tasks. */
export class Tasks {
  constructor(
    readonly counter: Counter,
    /** Where the caller reaches this server. */
    private readonly origin: string,
  ) {}

  /** Unlike a plan, a task is not found by a prefix of its id. */
  async find(id: string): Promise<PlanView> {
    if (id === '') throw new Problem('bad_input', 'The request names no task.', 'Give its id.');
    const plan = await this.counter.call('plan.show', { plan: id }).catch((error: unknown) => {
      if (error instanceof Problem && ['not_found', 'bad_input'].includes(error.code)) return null;
      throw error;
    });
    if (plan?.id === id) return plan;
    const message = `There is no task ${JSON.stringify(id.slice(0, 100))}.`;
    throw new Refusal('TASK_NOT_FOUND', message, 'ListTasks has yours.', 'not_found');
  }

  /** It has no history: what happened is in the plan's events. */
  bare(plan: PlanView): Task {
    const { id, session_id: contextId, goal, seq } = plan;
    const metadata = { goal, seq };
    return { id, contextId, status: statusOf(plan), artifacts: [], history: [], metadata };
  }

  async whole(plan: PlanView, wantsDiff = true): Promise<Task> {
    return { ...this.bare(plan), artifacts: await this.artifacts(plan, wantsDiff) };
  }

  /** The diff is costly to make, and so comes only with a plan at rest. */
  async artifacts(plan: PlanView, wantsDiff: boolean): Promise<Artifact[]> {
    const diff = wantsDiff && !isUnderWay(plan) ? await this.#diff(plan) : null;
    return [
      ...(diff ? [artifact('diff', 'What has passed validation, as a git patch.', diff)] : []),
      artifact('report', 'Where the plan stands, as `agents plan show` gives it.', dataPart(plan)),
    ];
  }

  /** Null where there is none, or none any more: a plan can be pruned, and its repository moved. */
  async #diff({ id }: PlanView): Promise<Part | null> {
    const patch = await this.counter.call('plan.diff', { plan: id }).catch((error: unknown) => {
      if (error instanceof Problem && ['wrong_state', 'bad_input'].includes(error.code))
        return null;
      throw error;
    });
    if (!patch?.length) return null;
    const name = `${id}.diff`;
    if (patch.length <= MAX_INLINE_DIFF_BYTES) return patchPart(patch, name);
    return part({ $case: 'url', value: `${this.origin}/plans/${id}/diff` }, DIFF_TYPE, name);
  }
}

/** Bytes that are no UTF-8 would not survive as text. */
export function patchPart(patch: Buffer, filename = ''): Part {
  return isUtf8(patch)
    ? part({ $case: 'text', value: patch.toString() }, DIFF_TYPE, filename)
    : part({ $case: 'raw', value: patch }, DIFF_TYPE, filename);
}

function artifact(name: string, description: string, content: Part): Artifact {
  const rest = { metadata: undefined, extensions: [] };
  return { artifactId: name, name, description, parts: [content], ...rest };
}
