import { chunk } from '../../domain/collections.js';
import type { PlanFact } from '../../domain/facts.js';
import type { PlanRecord } from '../../domain/records/plan.js';
import { selectFiles, type Selection } from '../../domain/scope.js';
import { decompose } from '../../domain/strategy/decompose.js';
import type { SourceFile } from '../../domain/strategy/leaves.js';
import { branchName, shortCommit } from '../../domain/wording.js';
import type { Repository } from '../../services/git/repository.js';
import type { Workshop } from '../workshop.js';

/** Keeps each fact small, whatever the size of the tree. */
const SUBPLANS_PER_FACT = 500;

/** Reads the repository and yields the facts that build the tree. It writes nothing there. */
export async function strategize(shop: Workshop, signal: AbortSignal): Promise<PlanFact[]> {
  const { settings, services } = shop;
  const repository = await shop.repository();
  const { ref, base, files, idleGlobs } = await findScope(repository, shop.record);
  const graph =
    settings.scope.order === 'dependencies'
      ? await shop.inWorkspace(base, { signal, forReading: true }, ({ path }) =>
          services.scanImports(path, files, signal),
        )
      : new Map();

  const start = `Working from the last commit, ${shortCommit(base)}.`;
  const notices = [
    (await repository.hasUncommittedWork())
      ? `${start} Your uncommitted work on ${branchName(ref)} is not part of it, and is left alone.`
      : start,
    ...idleGlobs.map((glob) => `No file matches "${glob}".`),
  ];
  return [
    ...notices.map((message): PlanFact => ({ type: 'NOTICE', data: { message } })),
    ...chunk(decompose(files, graph, settings), SUBPLANS_PER_FACT).map((subplans): PlanFact => ({
      type: 'SUBPLANS_ADDED',
      data: { subplans },
    })),
    { type: 'STRATEGIZE_COMPLETE', data: { base, ref } },
  ];
}

/** The commit that a plan starts from, and its files in scope. */
export async function findScope(
  repository: Repository,
  { status, follows }: Pick<PlanRecord, 'status' | 'follows'>,
): Promise<Selection<SourceFile> & { ref: string; base: string }> {
  const { scope, apply } = status.config.settings;
  const { ref, base } = await repository.startingPoint(apply.branch);
  const tracked = await repository.files(base);
  if (!follows) return { ref, base, ...selectFiles(tracked, scope, base) };
  const left = new Set(follows.files);
  const candidates = tracked.filter(({ path }) => left.has(path));
  return { ref, base, ...selectFiles(candidates, scope, base), idleGlobs: [] };
}
