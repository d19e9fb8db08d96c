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
import type { Leaf, Split } from '../../domain/work.js';
import type { AgentInput, AgentOutput } from '../../machines/agent-setup.js';
import type { Site, Tool } from '../../services/tools/tool.js';
import type { Workspace } from '../../services/workspace/workspace.js';
import { objectionsTo } from '../effects/aftermath.js';
import { checkDraft } from '../effects/invariants.js';
import type { Workbench } from '../workbench.js';
import { stablePrompt, taskPrompt, type Assignment } from './briefing.js';
import type { Conclusion, Desk } from './desk.js';

/** A command that hangs is not to use up the whole attempt. The agent may ask for longer. */
const COMMAND_TIMEOUT_SECONDS = 300;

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

  async brief(name: string, timeMs: number): Promise<AgentInput> {
    const { shop, posting } = this;
    const {
      attempt: { leaf },
      draft,
      worker,
      workspace,
      step,
    } = posting;
    const model = await shop.kit.model(worker.model);
    const tools = await shop.services.builtInTools();
    this.#desk = {
      ...{ shop, leaf, draft, model, step },
      stable: await stablePrompt(shop, true),
      task: await taskPrompt(shop, { ...posting, contextTokens: model.contextTokens }),
      site: await siteOf(shop, workspace, leaf),
      tools: tools.map((tool) => followedBy(tool, (signal) => this.#review(signal))),
      conclusion: canSplit(shop.record, leaf) ? this.#splitting() : null,
      redact: await shop.secrets.redactor(),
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

  /** Takes a snapshot, and resolves to what is wrong with it. */
  async #review(signal: AbortSignal): Promise<string[]> {
    const { shop } = this;
    const {
      attempt: { leaf },
      draft,
      workspace,
    } = this.posting;
    const [{ base }, capture] = [draft, await draft.takeSnapshot(workspace, signal)];
    if (!capture) return [];
    const found = [
      ...(await objectionsTo(shop, { leaf, base, capture, isChosen: true, stage: 'call' })),
      ...(await checkDraft(shop, signal, leaf, { base, commit: capture.commit })),
    ];
    for (const suspicion of found) shop.raise(leaf, suspicion);
    return found.map(({ message }) => message);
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

export async function siteOf(
  shop: Workbench,
  workspace: Workspace,
  leaf: Leaf | null,
): Promise<Site> {
  const keeper = await shop.gatekeeper();
  const place = shop.placeIn(workspace, { leaf: leaf ?? undefined });
  return {
    path: workspace.path,
    view: workspace.view,
    mayRead: (path) => keeper.mayShow(leaf, path),
    run: (line, signal, timeoutSeconds = COMMAND_TIMEOUT_SECONDS) =>
      shop.services.shell.runLine(line, { place, signal, timeoutSeconds, yields: true }),
  };
}

/** The tool, with `after` once each call that may write has run. What that finds, the agent hears at once. */
function followedBy(tool: Tool, after: (signal: AbortSignal) => Promise<string[]>): Tool {
  if (tool.traits.read_only) return tool;
  return {
    ...tool,
    async prepare(input, site) {
      const prepared = await tool.prepare(input, site);
      const run: typeof prepared.run = async (signal) => {
        const result = await prepared.run(signal);
        const warnings = (await after(signal)).map(
          (message) => `Undo this before you end, or your change is refused: ${message}`,
        );
        return { ...result, output: [result.output, ...warnings].join('\n\n') };
      };
      return { ...prepared, run };
    },
  };
}
