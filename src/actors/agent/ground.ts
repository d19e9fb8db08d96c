import { must, unique } from '../../domain/collections.js';
import { warningsFor } from '../../domain/records/findings.js';
import type { PlanRecord } from '../../domain/records/plan.js';
import { ruleOf } from '../../domain/settings/invariants.js';
import { validationCode } from '../../domain/settings/schema.js';
import type { Workbench } from '../workbench.js';

export const CONVENTIONS_FILE = 'AGENTS.md';
const MAX_CONVENTIONS_CHARS = 32_000;

/** What every agent of a plan is told, the strategist too. */
export async function commonGround(shop: Workbench, commit: string): Promise<object> {
  const { record, settings } = shop;
  const [conventions] = await (
    await shop.repository()
  ).readTexts(commit, [CONVENTIONS_FILE], MAX_CONVENTIONS_CHARS);
  return {
    goal: record.goal,
    guide: record.status.config.action?.guide,
    conventions,
    invariants: settings.invariants.map((invariant) => ({
      name: invariant.name,
      text: ruleOf(invariant),
    })),
    validations: settings.validations.filter(({ required }) => required).map(validationCode),
  };
}

/** What the strategist is told of strategies before its own, in this plan and in others. */
export function hindsightOf({ findings, corrections }: PlanRecord): object {
  const revisions = corrections.history.filter(({ mode }) => mode === 'restrategize');
  return {
    warnings: warningsFor(findings, null),
    corrections: unique(revisions.flatMap(({ guidance }) => guidance ?? [])),
  };
}

/** It is read from the plan's base, so that it stays the same from the first leaf to the last. */
export async function stablePrompt(shop: Workbench, hasTools: boolean): Promise<string> {
  const { record, settings, services } = shop;
  const ground = await commonGround(shop, must(record.origin).base);
  const values = { ...ground, tools: hasTools, protected: settings.scope.protect };
  return (await shop.secrets.redactor())(await services.renderPrompt('leaf-system', values));
}
