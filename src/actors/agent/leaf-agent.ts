import { newMemo } from '../../domain/agent/memo.js';
import {
  canSplit,
  checkSplit,
  splitLeafTool,
  splitOf,
} from '../../domain/agent/tools/split-leaf.js';
import type { AttemptResult } from '../../domain/attempt.js';
import { must } from '../../domain/collections.js';
import type { ModelWorker } from '../../domain/settings/workers.js';
import { isJudged } from '../../domain/validations.js';
import type { Split } from '../../domain/work.js';
import type { AgentInput, AgentOutput } from '../../machines/agent-setup.js';
import type { Workspace } from '../../services/workspace/workspace.js';
import type { Workbench } from '../workbench.js';
import { taskPrompt, type Assignment } from './briefing.js';
import type { Conclusion, Desk } from './desk.js';
import { stablePrompt } from './ground.js';
import { postAt } from './leaf-tools.js';
import { Reminders } from './reminding.js';

export interface Posting extends Omit<Assignment, 'contextTokens'>, Pick<Desk, 'step'> {
  worker: ModelWorker;
  workspace: Workspace;
}

/** The built-in agent at work on one leaf: its desk, and what it makes of the attempt. */
export class LeafAgent {
  #desk: Desk | undefined;
  #split: Split | undefined;

  constructor(
    private readonly shop: Workbench,
    private readonly posting: Posting,
  ) {}

  get desk(): Desk {
    return must(this.#desk);
  }

  async brief(name: string, timeMs: number, signal: AbortSignal): Promise<AgentInput> {
    const { shop, posting } = this;
    const {
      attempt: { leaf },
      draft,
      worker,
      workspace,
      step,
    } = posting;
    const model = await shop.kit.model(worker.model);
    const { contextTokens } = model;
    const reminders = new Reminders(shop, leaf, contextTokens);
    this.#desk = {
      ...(await postAt(shop, { leaf, draft, workspace, reminders })),
      model,
      step,
      stable: await stablePrompt(shop, true),
      task: await taskPrompt(shop, { ...posting, contextTokens }, reminders, signal),
      conclusion: canSplit(shop.record, leaf) ? this.#splitting() : null,
    };
    const [memo = newMemo(`${leaf.title}: ${shop.record.goal}`), ...below] = draft.memos;
    const { rounds: reflectionRounds = isJudged(shop.settings) ? 0 : 1 } = shop.settings.reflection;
    const timeLeftMs = Math.max(0, timeMs - memo.spentMs);
    return { desk: name, above: [], memo, below, timeLeftMs, reflectionRounds };
  }

  /** Null where its work is in the workspace, to be captured. */
  resultOf({ end }: AgentOutput): AttemptResult | null {
    if (end.kind === 'done') return this.#split ? { kind: 'split', split: this.#split } : null;
    return end.kind === 'failed' ? { ...end, change: null } : end;
  }

  #splitting(): Conclusion<Parameters<typeof splitOf>[2]> {
    const { leaf, epoch } = this.posting.attempt;
    return {
      tool: splitLeafTool,
      accept: (input) => {
        const split = splitOf(leaf, epoch, input);
        checkSplit(this.shop.record, split);
        this.#split = split;
      },
    };
  }
}
