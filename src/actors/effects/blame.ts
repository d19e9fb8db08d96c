import type { Objection } from '../../domain/cluster/tasks.js';
import { must } from '../../domain/collections.js';
import type { Hunt } from '../../domain/merging/batching.js';
import type { QueueEntry } from '../../domain/merging/entries.js';
import { namedIn } from '../../domain/output.js';
import { namesOf } from '../../domain/paths.js';
import { importsOf } from '../../domain/strategy/cycles.js';
import type { Paths } from '../../domain/work.js';
import type { Workshop } from '../workshop.js';
import { scanAt } from './imports.js';

/** Further down, an output names the callers of callers. */
const MAX_TRACED_FILES = 3;
/** A file that imports more of the suspects gives a guess that is no better than halving. */
const MAX_IMPORTED_SUSPECTS = 3;

/** The changes that an objection's output points to, the likeliest first. */
export async function blamed<Change extends Paths>(
  shop: Workshop,
  changes: readonly Change[],
  { name, output }: Objection,
): Promise<Change[]> {
  return namedIn(output, await shop.readLog(shop.record.baselineLogs.get(name)), changes, namesOf);
}

/** A broken module often shows in its test or its caller, so this finds the suspect that one imports. */
export async function traceImports(
  shop: Workshop,
  signal: AbortSignal,
  { commit, suspects, failure }: Hunt,
): Promise<QueueEntry | null> {
  const repository = await shop.repository();
  const tracked = await repository.files(commit);
  const passing = [...shop.record.baselineLogs.values()].map((log) => shop.readLog(log));
  const [output, ...passingOutputs] = await Promise.all([shop.readLog(failure.log), ...passing]);
  const named = namedIn(output, passingOutputs.join('\n'), tracked, ({ path }) => [path])
    .slice(0, MAX_TRACED_FILES)
    .map(({ path }) => path);
  if (named.length === 0) return null;

  const owners = new Map(
    suspects.flatMap((entry) => entry.changes.flatMap(namesOf).map((path) => [path, entry])),
  );
  const files = tracked.filter(({ path }) => owners.has(path) || named.includes(path));
  // The set-up of `commit` itself may be what failed.
  const options = { signal, suppliedAs: must(shop.record.head) };
  const graph = await scanAt(shop, commit, { tracked, files }, options);
  const imported = named
    .map((path) => [...importsOf(graph, path).keys()].flatMap((one) => owners.get(one) ?? []))
    .find(({ length }) => length > 0 && length <= MAX_IMPORTED_SUSPECTS);
  return imported?.[0] ?? null;
}
