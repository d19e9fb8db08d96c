import type { ImportGraph } from '../../domain/strategy/cycles.js';
import type { SourceFile } from '../../domain/strategy/leaves.js';
import type { Workspace } from '../../services/workspace/workspace.js';
import type { Workshop } from '../workshop.js';

/** How `files` import each other, in a workspace that was taken for reading. */
export async function scanIn(
  shop: Workshop,
  { path: root }: Workspace,
  tracked: readonly SourceFile[],
  files: readonly SourceFile[],
  signal: AbortSignal,
): Promise<ImportGraph> {
  const { root: checkout } = await shop.repository();
  const origin = { root, checkout, tracked: tracked.map(({ path }) => path) };
  return shop.services.scanImports(origin, files, signal);
}
