import { chunk } from '../../domain/collections.js';
import { carryOver, renumbered } from '../../domain/correction/carrying.js';
import type { PlanFact } from '../../domain/facts.js';
import { withoutForbidden } from '../../domain/prevention/decisions.js';
import { selectFiles, warningsOnGlobs } from '../../domain/scope.js';
import { strategistOf, withStrategy, type PlanConfig } from '../../domain/settings/plan-config.js';
import type { Layer, Settings } from '../../domain/settings/schema.js';
import { modelsAmong } from '../../domain/settings/workers.js';
import type { ImportGraph } from '../../domain/strategy/cycles.js';
import { arrange, decompose, isOneLeaf, stepLeaf } from '../../domain/strategy/decompose.js';
import { pitfallsOf } from '../../domain/strategy/pitfalls.js';
import { missingSteps } from '../../domain/strategy/steps.js';
import { within } from '../../domain/strategy/survey.js';
import { branchName, shortCommit } from '../../domain/wording.js';
import type { Subplan } from '../../domain/work.js';
import type { Workshop } from '../workshop.js';
import { enforceCommands } from './clearance.js';
import { foreseeStrategy } from './foresight.js';
import { scanBase, scanIn } from './imports.js';
import { checkModels } from './preflight.js';
import { checkNotIgnored, findScope, runSelect, type Scope } from './scoping.js';

/** Keeps each fact small, whatever the size of the tree. */
const SUBPLANS_PER_FACT = 500;

/** Reads the repository and yields the facts that build the tree. It writes nothing there. */
export async function strategize(shop: Workshop, signal: AbortSignal): Promise<PlanFact[]> {
  const { status, follows } = shop.record;
  const withProposals = async (strategy?: Layer, graph?: ImportGraph): Promise<PlanFact[]> => {
    const config = withStrategy(status.config, strategy);
    return [
      { type: 'PLAN_CONFIGURED', data: { config } },
      ...(await buildTree(shop, signal, config, graph)),
    ];
  };
  const [model, hasProposals] = [strategistOf(status.config), status.config.strategy !== undefined];
  if (follows) return buildTree(shop, signal);
  await foreseeStrategy(shop);
  if (model !== undefined && !hasProposals)
    return withProposals(...(await consult(shop, signal, model)));
  // The user has given a scope since, so the proposals no longer hold.
  if (model === undefined && hasProposals) return withProposals(undefined);
  return buildTree(shop, signal);
}

/** Yields the strategist's proposals, and the imports of the whole repository that it was shown. */
async function consult(
  shop: Workshop,
  signal: AbortSignal,
  model: string,
): Promise<[Layer, ImportGraph]> {
  await enforceCommands(shop);
  const scope = await findScope(shop.services, await shop.repository(), shop.record);
  await checkModels(shop, [model, ...modelsAmong(shop.settings.workers)], signal);
  const { Strategist } = await import('../agent/strategist.js');
  return shop.inWorkspace(scope.base, { signal, forReading: true }, async (workspace) => {
    const graph = await scanIn(shop, workspace.path, scope, signal);
    const strategy = await new Strategist(
      shop,
      { scope, graph, workspace, model },
      signal,
    ).propose();
    return [strategy, graph];
  });
}

/**
 * The part of Strategize that goes by rule. Its first notice names the base, and the others warn.
 * `known` spares it a scan of the imports.
 */
export async function buildTree(
  shop: Workshop,
  signal: AbortSignal,
  config: PlanConfig = shop.record.status.config,
  known?: ImportGraph,
): Promise<PlanFact[]> {
  const { services, record } = shop;
  const { settings } = config;
  await enforceCommands(shop);
  const repository = await shop.repository();
  const [hasUncommittedWork, scope] = await Promise.all([
    repository.hasUncommittedWork(),
    findScope(services, repository, { ...record, status: { ...record.status, config } }),
  ]);
  const { ref, base } = scope;
  const start = `Working from the last commit, ${shortCommit(base)}.`;
  const notices = [
    hasUncommittedWork
      ? `${start} Your uncommitted work on ${branchName(ref)} is not part of it, and is left alone.`
      : start,
    ...warningsOnGlobs(settings.scope, scope),
  ];

  let { files } = scope;
  if (settings.scope.select !== undefined && !record.follows) {
    const listed = await runSelect(shop, signal, scope, settings.scope.select);
    files = selectFiles(listed.files, settings.scope, base, 'those selected').files;
    notices.push(...listed.notices);
  }
  const { files: allowed, faults } = withoutForbidden(settings, files);
  const made = scope.tasks
    ? arrange(scope.tasks, settings)
    : await decomposeFiles(shop, signal, { ...scope, files: allowed }, settings, known);
  const work = record.follows?.subplans ?? renumbered(made, record.tree);
  const leaves = work.filter((subplan) => subplan.kind === 'leaf');
  await checkNotIgnored(repository, leaves, settings);
  notices.push(...pitfallsOf(settings, leaves));
  const steps = missingSteps(record).map(stepLeaf);
  const whole = [
    ...steps.filter(({ step }) => step === 'before'),
    ...work,
    ...(record.follows?.after ?? steps.filter(({ step }) => step === 'after')),
  ];
  const { former } = record.corrections;
  const { subplans, kept } = former
    ? carryOver(former, whole, settings)
    : { subplans: whole, kept: record.follows?.kept ?? [] };
  return [
    ...notices.map((message): PlanFact => ({ type: 'NOTICE', data: { message } })),
    ...faults.map((fault) => shop.factOf(fault)),
    ...chunk(subplans, SUBPLANS_PER_FACT).map((subplans): PlanFact => ({
      type: 'SUBPLANS_ADDED',
      data: { subplans },
    })),
    ...chunk(kept, SUBPLANS_PER_FACT).map((leaves): PlanFact => ({
      type: 'CHANGES_KEPT',
      data: { leaves },
    })),
    { type: 'STRATEGIZE_COMPLETE', data: { base, ref, tree: await repository.treeOf(base) } },
  ];
}

async function decomposeFiles(
  shop: Workshop,
  signal: AbortSignal,
  scope: Scope,
  settings: Settings,
  known: ImportGraph | undefined,
): Promise<Subplan[]> {
  const { files } = scope;
  if (files.length === 0) return [];
  if (settings.scope.order === 'none' || isOneLeaf(settings))
    return decompose(files, new Map(), settings);
  const graph = known ? within(known, files) : await scanBase(shop, scope, signal);
  return decompose(files, graph, settings);
}
