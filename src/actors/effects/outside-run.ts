import { newMemo, summaryOf, withReply, withResult, type Memo } from '../../domain/agent/memo.js';
import type { Pause } from '../../domain/agent/thread.js';
import type { AttemptResult } from '../../domain/attempt.js';
import { must } from '../../domain/collections.js';
import type { Request } from '../../domain/gate/request.js';
import { requests } from '../../domain/gate/requests.js';
import { excerptOf } from '../../domain/output.js';
import type { AgentWorker } from '../../domain/settings/workers.js';
import { clip } from '../../domain/wording.js';
import type { ToolEndpoint } from '../../services/mcp/mcp.js';
import type {
  OutsideEnd,
  Permission,
  Progress,
} from '../../services/outside-agents/outside-agent.js';
import type { Workspace } from '../../services/workspace/workspace.js';
import { taskPrompt, type Assignment } from '../agent/briefing.js';
import { additionsBy, objectionTo } from '../agent/call-request.js';
import { pauseFor } from '../agent/calling.js';
import { stablePrompt } from '../agent/ground.js';
import { postAt } from '../agent/leaf-tools.js';
import { Reminders } from '../agent/reminding.js';
import type { Redact } from '../agent/secrets.js';
import type { Workbench } from '../workbench.js';
import { lendTools } from './lent-tools.js';

/** An outside agent reads files by itself, so its prompt needs only a start. */
const CONTEXT_TOKENS = 48_000;
const MAX_ASKED_CHARS = 16_000;

export interface OutsidePosting extends Omit<Assignment, 'contextTokens'> {
  worker: AgentWorker;
  workspace: Workspace;
}

/** One turn of an outside agent at a leaf. A request that has to wait ends the turn, at a checkpoint. */
export class OutsideRun {
  readonly #ending = new AbortController();
  readonly #reminders: Reminders;
  #tools: Promise<ToolEndpoint> | undefined;
  #pause: Pause | undefined;
  #memo: Memo;

  constructor(
    private readonly shop: Workbench,
    private readonly posting: OutsidePosting,
  ) {
    this.#memo = posting.draft.memos[0] ?? newMemo(shop.record.goal);
    this.#reminders = new Reminders(shop, posting.attempt.leaf, CONTEXT_TOKENS);
  }

  /** Resolves to null where its work is in the workspace, to be captured. */
  async run(stop: AbortSignal): Promise<AttemptResult | null> {
    const { shop } = this;
    const {
      attempt: { leaf },
      worker,
      workspace,
      draft,
    } = this.posting;
    // It had ended, and only the judging of its work was cut short.
    if (this.#memo.answer !== null) return null;
    const agent = await shop.services.openOutsideAgent(worker.agent, shop.settings.agents);
    const [prompt, redact] = [await this.#prompt(stop), await shop.secrets.redactor()];
    const signal = AbortSignal.any([stop, this.#ending.signal]);
    this.#memo = { ...this.#memo, pending: [] };
    const end = await agent
      .run({
        place: shop.placeIn(workspace, { leaf }),
        prompt,
        signal,
        onProgress: (progress) => this.#report(progress, redact),
        permit: (permission) => this.#permit(permission, signal).catch(() => false),
        openTools: () => (this.#tools = this.#lend(signal)),
      })
      .finally(() => this.#takeToolsBack());
    const answer = end.kind === 'done' && !this.#pause ? redact(end.said) : null;
    // Also after a stop, so that a suspension does not lose what was paid for.
    await draft.takeSnapshot(workspace, stop);
    draft.save([{ ...this.#memo, answer }]);
    return this.#pause ?? this.#resultOf(end, redact);
  }

  async #prompt(signal: AbortSignal): Promise<string> {
    const { shop, posting } = this;
    const [asked] = this.#memo.pending;
    const resumed = { summary: summaryOf(this.#memo), asked: asked?.input.action };
    return [
      await stablePrompt(shop, false),
      await taskPrompt(
        shop,
        { ...posting, contextTokens: CONTEXT_TOKENS },
        this.#reminders,
        signal,
      ),
      ...(posting.draft.memos.length > 0
        ? [await shop.services.renderPrompt('outside-resume', resumed)]
        : []),
    ].join('\n\n');
  }

  #report({ kind, title: line, text: whole }: Progress, redact: Redact): void {
    const { shop } = this;
    const [title, text] = [redact(line), redact(whole)];
    const data = { kind, title, log: shop.writer.keepLog(text) };
    shop.writer.writeFor(this.posting.attempt.leaf, { type: 'AGENT_REPORTED', data });
    const { pending } = this.#memo;
    const heard =
      kind === 'tool'
        ? withResult(this.#memo, title, { output: '', failed: false })
        : withReply(this.#memo, { text, calls: [] });
    this.#memo = { ...heard, pending };
  }

  async #permit(permission: Permission, signal: AbortSignal): Promise<boolean> {
    const keeper = await this.shop.gatekeeper();
    const settlement = { used: { tool_calls: 1 }, failed: false };
    const verdict = await keeper.call(await this.#requestOf(permission), signal, () =>
      Promise.resolve(settlement),
    );
    if (verdict.kind === 'allow' && permission.tool === 'file_delete')
      this.shop.writer.writeFor(this.posting.attempt.leaf, {
        type: 'DELETION_CLEARED',
        data: { paths: permission.writes },
      });
    if (verdict.kind === 'allow' || verdict.kind === 'refuse') return verdict.kind === 'allow';
    const { title, tool, command, paths, detail } = permission;
    this.#pauseAt(verdict, tool, { title, command, paths, detail });
    return false;
  }

  #pauseAt(verdict: Parameters<typeof pauseFor>[0], tool: string, asked: object): void {
    const action = clip(JSON.stringify(asked), MAX_ASKED_CHARS);
    this.#memo = { ...this.#memo, pending: [{ id: '', name: tool, input: { action } }] };
    this.#pause ??= pauseFor(verdict);
    this.#ending.abort();
  }

  async #lend(signal: AbortSignal): Promise<ToolEndpoint> {
    const { attempt, draft, workspace } = this.posting;
    const work = { leaf: attempt.leaf, draft, workspace, reminders: this.#reminders };
    return lendTools(await postAt(this.shop, work), {
      signal,
      restate: forAnyText,
      onPause: (verdict, { name, input }) =>
        this.#pauseAt(verdict, name, { mcp_tool: name, input }),
    });
  }

  async #takeToolsBack(): Promise<void> {
    this.#ending.abort();
    await (await this.#tools?.catch(() => undefined))?.close();
  }

  async #requestOf(permission: Permission): Promise<Request> {
    const {
      paths: [path, ...otherPaths],
      writes,
      detail,
      texts,
      ...rest
    } = permission;
    const [{ shop }, { leaf }, { draft }] = [this, this.posting.attempt, this.posting];
    const added = texts.map((one) => additionsBy({ shop, leaf, draft }, one.path, one.text));
    const request = requests.call(leaf, {
      ...rest,
      need: 'sandbox',
      path,
      otherPaths,
      input: detail,
    });
    return forAnyText({
      ...request,
      writes,
      additions: (await Promise.all(added)).flat(),
      objection: rest.isReadOnly ? undefined : objectionTo(this.shop, leaf, writes, detail),
    });
  }

  #resultOf(end: OutsideEnd, redact: Redact): AttemptResult | null {
    switch (end.kind) {
      case 'done':
        return null;
      case 'stopped':
        return end;
      case 'blocked':
        return {
          kind: 'blocked',
          reason: { code: 'worker_blocked', message: redact(end.message), hint: end.hint },
        };
      case 'failed': {
        const output = redact(end.output);
        const told = { excerpt: excerptOf(output), log: this.shop.writer.keepLog(output) };
        return {
          kind: 'failed',
          failure: { kind: 'worker', message: redact(end.message), ...told },
          change: null,
        };
      }
    }
  }
}

/** The new session that asks again cannot be expected to write the same text to the letter. */
function forAnyText(request: Request): Request {
  const { tool, writes = [], question } = request;
  const identity = `write ${JSON.stringify([tool, writes])}`;
  return writes.length > 0 ? { ...request, question: { ...must(question), identity } } : request;
}
