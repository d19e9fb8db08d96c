import { chunk } from '../../domain/collections.js';
import type { PlanFact } from '../../domain/facts.js';
import { matchTrees, selectFiles } from '../../domain/scope.js';
import { missingSteps } from '../../domain/steps.js';
import { arrange, decompose, stepLeaf } from '../../domain/strategy/decompose.js';
import type { SourceFile } from '../../domain/strategy/leaves.js';
import { pitfallsOf } from '../../domain/strategy/pitfalls.js';
import { branchName, shortCommit } from '../../domain/wording.js';
import type { Subplan } from '../../domain/work.js';
import type { Workshop } from '../workshop.js';
import { enforceCommands } from './clearance.js';
import { checkNotIgnored, findScope, runSelect, type Scope } from './scoping.js';

/** Keeps each fact small, whatever the size of the tree. */
const SUBPLANS_PER_FACT = 500;

/** Reads the repository and yields the facts that build the tree. It writes nothing there. */
export async function strategize(shop: Workshop, signal: AbortSignal): Promise<PlanFact[]> {
  const { settings, services, record } = shop;
  await enforceCommands(shop);
  const repository = await shop.repository();
  const scope = await findScope(services, repository, record);
  const { ref, base, tracked } = scope;
  const start = `Working from the last commit, ${shortCommit(base)}.`;
  const notices = [
    (await repository.hasUncommittedWork())
      ? `${start} Your uncommitted work on ${branchName(ref)} is not part of it, and is left alone.`
      : start,
    ...scope.idleGlobs.map((glob) => `No file matches "${glob}".`),
    ...settings.scope.protect
      .filter((glob) => !tracked.map(({ path }) => path).some(matchTrees([glob])))
      .map((glob) => `The protected "${glob}" matches no file.`),
  ];

  let { files } = scope;
  if (settings.scope.select !== undefined && !record.follows) {
    const listed = await runSelect(shop, signal, scope, settings.scope.select);
    files = selectFiles(listed.files, settings.scope, base, 'those selected').files;
    notices.push(...listed.notices);
  }
  const work = scope.tasks
    ? arrange(scope.tasks, settings)
    : await decomposeFiles(shop, signal, scope, files);
  const leaves = work.filter((subplan) => subplan.kind === 'leaf');
  await checkNotIgnored(repository, leaves, settings);
  notices.push(...pitfallsOf(settings, leaves));
  const steps = missingSteps(record).map(stepLeaf);
  const subplans = [
    ...steps.filter(({ step }) => step === 'before'),
    ...work,
    ...steps.filter(({ step }) => step === 'after'),
  ];
  return [
    ...notices.map((message): PlanFact => ({ type: 'NOTICE', data: { message } })),
    ...chunk(subplans, SUBPLANS_PER_FACT).map((subplans): PlanFact => ({
      type: 'SUBPLANS_ADDED',
      data: { subplans },
    })),
    { type: 'STRATEGIZE_COMPLETE', data: { base, ref } },
  ];
}

async function decomposeFiles(
  shop: Workshop,
  signal: AbortSignal,
  { base, tracked }: Scope,
  files: readonly SourceFile[],
): Promise<Subplan[]> {
  const { settings, services } = shop;
  if (files.length === 0) return [];
  if (settings.scope.order === 'none') return decompose(files, new Map(), settings);
  const known = {
    checkout: (await shop.repository()).root,
    tracked: tracked.map(({ path }) => path),
  };
  const graph = await shop.inWorkspace(base, { signal, forReading: true }, ({ path }) =>
    services.scanImports({ ...known, root: path }, files, signal),
  );
  return decompose(files, graph, settings);
}
