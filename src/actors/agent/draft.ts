import { z } from 'zod';

import { memoSchema, summaryOf, type Memo } from '../../domain/agent/memo.js';
import type { AttemptInput } from '../../domain/attempt.js';
import { must } from '../../domain/collections.js';
import { checkpointFor, type Checkpoint } from '../../domain/records/agents.js';
import { planRefs } from '../../domain/refs.js';
import { workerName } from '../../domain/settings/workers.js';
import type { Capture, Workspace } from '../../services/workspace/workspace.js';
import type { Workbench } from '../workbench.js';

/** The work in progress of a model or an outside agent, which its checkpoints carry from one attempt to the next. */
export class Draft {
  /** A commit on `base` with all that has been written so far. */
  snapshot: string;
  /** Those of the agent and of its sub-agents at work, from the top. None, at a fresh start. */
  memos: Memo[] = [];
  /** The snapshot of the VM that its commands last ran on. */
  #vmSnapshot: string | undefined;

  private constructor(
    private readonly shop: Workbench,
    private readonly attempt: AttemptInput,
    readonly base: string,
    start: string,
  ) {
    this.snapshot = start;
  }

  /** Goes on from the worker's last checkpoint, unless that has expired or no longer merges. */
  static async open(
    shop: Workbench,
    attempt: AttemptInput,
    base: string,
    start: string,
  ): Promise<Draft> {
    const draft = new Draft(shop, attempt, base, start);
    const { leaf, worker } = attempt;
    const checkpoint = checkpointFor(shop.record.agents, leaf.id, workerName(worker), Date.now());
    if (checkpoint) await draft.#restore(checkpoint);
    return draft;
  }

  /** Resolves to all that has been written so far, unless that is nothing. */
  async takeSnapshot(workspace: Workspace, signal: AbortSignal): Promise<Capture | null> {
    const ref = `${planRefs(this.shop.record.id)}/${this.#refName}`;
    const capture = await workspace.capture(ref, signal, this.base);
    this.snapshot = capture?.commit ?? this.base;
    this.#vmSnapshot = this.shop.premises.vm?.snapshotOf(workspace) ?? this.#vmSnapshot;
    return capture;
  }

  save(memos: readonly Memo[]): void {
    const { shop, base, snapshot } = this;
    const { leaf, worker } = this.attempt;
    // A result or a pending call is in several checkpoints, and is stored once.
    const stored = memos.map((memo) => ({
      ...memo,
      pending: memo.pending.map((call) => ({
        ...call,
        input: { log: shop.writer.keepLog(JSON.stringify(call.input)) },
      })),
      results: memo.results.map(({ call, output }) => ({
        call,
        output: shop.writer.keepLog(output) ?? '',
      })),
    }));
    const bodies = {
      summary: must(shop.writer.keepLog(summaryOf(must(memos.at(-1))))),
      memos: must(shop.writer.keepLog(JSON.stringify(stored))),
    };
    const data = {
      worker: workerName(worker),
      base,
      snapshot,
      vm_snapshot: this.#vmSnapshot,
      ...bodies,
    };
    shop.writer.writeFor(leaf, { type: 'AGENT_CHECKPOINTED', data });
  }

  get #refName(): string {
    return `snapshots/${this.attempt.leaf.id}`;
  }

  async #restore(checkpoint: Checkpoint): Promise<void> {
    const { shop } = this;
    const snapshot = await this.#onBase(checkpoint);
    if (snapshot === null) return;
    const stored = z.array(memoSchema).parse(JSON.parse(await shop.readLog(checkpoint.memos)));
    for (const result of stored.flatMap(({ results }) => results))
      result.output = await shop.readLog(result.output);
    for (const call of stored.flatMap(({ pending }) => pending))
      call.input = JSON.parse(await shop.readLog(String(call.input.log))) as typeof call.input;
    const sentBack = {
      ...must(stored[0]),
      pending: [],
      answer: null,
      spentMs: 0,
      wasSentBack: true,
    };
    this.memos = checkpoint.hasFailed ? [sentBack] : stored;
    this.snapshot = snapshot;
    this.#vmSnapshot = checkpoint.vm_snapshot;
    shop.writer.writeFor(this.attempt.leaf, { type: 'AGENT_RESUMED', data: { snapshot } });
  }

  async #onBase({ base, snapshot: commit }: Checkpoint): Promise<string | null> {
    if (commit === base) return this.base;
    if (base === this.base) return commit;
    const repository = await this.shop.repository();
    const moved = await repository.compose(
      this.shop.record.id,
      this.base,
      [{ base, commit }],
      this.#refName,
    );
    return moved.conflicts.length === 0 ? moved.head : null;
  }
}
