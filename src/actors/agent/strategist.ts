import { createActor, toPromise } from 'xstate';

import { newMemo } from '../../domain/agent/memo.js';
import { share } from '../../domain/agent/money.js';
import type { OwnTool } from '../../domain/agent/tools/own-tool.js';
import { must } from '../../domain/collections.js';
import type { Amounts } from '../../domain/gate/verdicts.js';
import { fault } from '../../domain/prevention/decisions.js';
import { HOPELESS } from '../../domain/prevention/escalation.js';
import { Problem, problemOf } from '../../domain/problem.js';
import { matchTrees, selectFiles } from '../../domain/scope.js';
import { mergeLayers } from '../../domain/settings/layers.js';
import { withStrategy } from '../../domain/settings/plan-config.js';
import { validationCode, type Layer } from '../../domain/settings/schema.js';
import type { ImportGraph } from '../../domain/strategy/cycles.js';
import {
  areaProposal,
  planProposal,
  proposeTool,
  refineTool,
  type Proposal,
} from '../../domain/strategy/proposal.js';
import { areasOf, MAX_LISTED_FILES, surveyOf } from '../../domain/strategy/survey.js';
import type { PromptName } from '../../services/prompts/prompts.js';
import type { Workspace } from '../../services/workspace/workspace.js';
import type { Scope } from '../effects/scoping.js';
import type { Workshop } from '../workshop.js';
import { agentLogic } from './agent-actor.js';
import type { Desk } from './desk.js';
import { commonGround, hindsightOf } from './ground.js';
import { siteOf } from './leaf-tools.js';
import { Reminders } from './reminding.js';
import { tryTree, tryValidations } from './vetting.js';

/** The part of the plan's budget that all of the areas may use. The plan can do without them. */
const BUDGET_SHARE = 1 / 3;

/** What the strategist starts from: the whole repository, and how its files import each other. */
export interface Terrain {
  scope: Scope;
  graph: ImportGraph;
  workspace: Workspace;
  model: string;
}

interface Question<Input> {
  area: string | null;
  tool: OwnTool<Input>;
  prompt: [PromptName, object];
  allowance: Amounts;
  judge: (input: Input, signal: AbortSignal) => Promise<Proposal> | Proposal;
}

/** A read-only agent that chooses what the user has left open. */
export class Strategist {
  constructor(
    private readonly shop: Workshop,
    private readonly terrain: Terrain,
    private readonly signal: AbortSignal,
  ) {}

  /** The settings that it proposes. They are empty if it proposes nothing. */
  async propose(): Promise<Layer> {
    const { scope, graph } = this.terrain;
    const given = this.shop.settings.validations.map(validationCode);
    const whole = await this.#ask({
      area: null,
      tool: proposeTool,
      prompt: [
        'strategist-task',
        {
          survey: surveyOf(scope.files, graph),
          validations: given,
          ...hindsightOf(this.shop.record),
        },
      ],
      allowance: { tool_calls: this.#mostCalls },
      judge: async (input, signal) => {
        const proposal = planProposal(input, given);
        tryTree(this.shop, scope, graph, proposal.settings);
        await tryValidations(
          this.shop,
          scope.base,
          input.validations.commands.filter(({ run }) => !given.includes(run)),
          signal,
        );
        return proposal;
      },
    });
    if (!whole) return {};
    const refinements = await this.#refine(whole);
    return refinements.reduce(
      (layer, { settings }) => mergeLayers(layer, settings),
      whole.settings,
    );
  }

  async #refine(whole: Proposal): Promise<Proposal[]> {
    const { scope, graph } = this.terrain;
    const settings = withStrategy(this.shop.record.status.config, whole.settings).settings;
    const { files } = selectFiles(scope.tracked, settings.scope, scope.base);
    const areas = files.length > MAX_LISTED_FILES && !settings.scope.one_leaf ? areasOf(files) : [];
    const allowance = await this.#allowance(areas.length);
    const asked = areas.map((area) =>
      this.#ask({
        area: area.title,
        tool: refineTool,
        prompt: [
          'strategist-area',
          { ...whole, title: area.title, survey: surveyOf(area.files, graph) },
        ],
        allowance,
        judge(input) {
          const [isExcluded, own] = [matchTrees(input.exclude), new Set(area.files)];
          const strays = files.filter((file) => !own.has(file) && isExcluded(file.path));
          return areaProposal(
            area,
            input,
            strays.map(({ path }) => path),
          );
        },
      }),
    );
    // The workspace is theirs until the last has ended.
    await Promise.allSettled(asked);
    return (await Promise.all(asked)).flatMap((proposal) => proposal ?? []);
  }

  /** An answer that is on record is not asked for again. */
  async #ask<Input>(question: Question<Input>): Promise<Proposal | undefined> {
    const { shop, signal } = this;
    const { area, allowance } = question;
    const { proposals, goal } = shop.record;
    if (proposals.has(area)) return proposals.get(area);
    const [desk, known] = [await this.#deskFor(question), shop.record.findings.all.size];
    const timeLeftMs = shop.settings.execution.subplan_timeout_seconds * 1000;
    const start = { above: [], memo: newMemo(goal, { allowance }), below: [] };
    const agent = createActor(
      agentLogic(() => desk),
      {
        input: { ...start, desk: 'strategist', timeLeftMs, reflectionRounds: 0 },
        inspect: shop.services.inspect,
      },
    );
    signal.throwIfAborted();
    signal.addEventListener('abort', () => agent.stop());
    const output = await toPromise(agent.start());
    signal.throwIfAborted();
    const { end } = output;
    if (end.kind === 'halted') (await shop.gatekeeper()).trip(end.violation);
    if (end.kind === 'blocked') throw problemOf(end.reason);
    if (area === null && !proposals.has(area)) this.#checkMended(known);
    if (end.kind === 'failed' && area === null) {
      const hint = 'Try again, or say what the work is with --files.';
      throw new Problem('system_failed', `The strategist failed: ${end.failure.message}`, hint);
    }
    if (!proposals.has(area)) {
      const why = end.kind === 'failed' ? `, because ${end.failure.message}` : '';
      const message = `The strategist proposed nothing for ${area ?? 'the plan'}${why}. It goes by its settings alone.`;
      shop.writer.notice(message);
    }
    return proposals.get(area);
  }

  /** A strategy that was sent back, and never put right, is worse than none: its faults are known. */
  #checkMended(known: number): void {
    const { shop } = this;
    const last = [...shop.record.findings.all.values()]
      .slice(known)
      .findLast(({ layer }) => layer === 1);
    if (!last) return;
    const message = `The strategist did not mend its proposal: ${last.message}`;
    shop.writer.write(shop.factOf(fault(last.rule, message, HOPELESS)));
    const hint = `Ask it again: agents plan resume ${shop.record.id}\nOr say what the work is: agents plan execute ${shop.record.id} --files GLOB`;
    throw new Problem('strategy_failed', message, hint);
  }

  async #deskFor<Input>({ area, tool, prompt, judge }: Question<Input>): Promise<Desk> {
    const { shop } = this;
    const { kit, services, writer } = shop;
    const { scope, workspace } = this.terrain;
    const [ground, redact] = [await commonGround(shop, scope.base), await shop.secrets.redactor()];
    const accept = async (input: Input, signal: AbortSignal): Promise<void> =>
      writer.write({ type: 'STRATEGY_PROPOSED', data: { area, ...(await judge(input, signal)) } });
    const model = await kit.model(this.terrain.model);
    const reminders = new Reminders(shop, null, model.contextTokens);
    return {
      shop,
      leaf: null,
      draft: null,
      model,
      redact,
      reminders,
      conclusion: { tool, accept },
      stable: redact(
        await services.renderPrompt('strategist-system', { ...ground, tool: tool.name }),
      ),
      task: await reminders.withTask(await services.renderPrompt(...prompt), '', this.signal),
      site: await siteOf(shop, workspace, null),
      tools: (await services.builtInTools()).filter(({ traits }) => traits.read_only),
      step: (signal, work) => shop.track(signal, work),
    };
  }

  async #allowance(agents: number): Promise<Amounts> {
    const keeper = await this.shop.gatekeeper();
    const room = share(await keeper.roomFor(null), BUDGET_SHARE / agents);
    return { ...room, tool_calls: Math.min(this.#mostCalls, must(room.tool_calls)) };
  }

  get #mostCalls(): number {
    return this.shop.settings.guards.tool_limits.max_tool_calls_per_subplan;
  }
}
