import type { ImportGraph } from '../../domain/strategy/cycles.js';
import type { TakeOptions } from '../../services/workspace/workspace.js';
import type { Workshop } from '../workshop.js';
import type { Scope } from './scoping.js';

type Files = Pick<Scope, 'tracked' | 'files'>;

/** How the files import each other in `root`, which holds their commit or is about to. */
export async function scanIn(
  shop: Workshop,
  root: string | Promise<string>,
  { tracked, files }: Files,
  signal: AbortSignal,
): Promise<ImportGraph> {
  const { root: checkout } = await shop.repository();
  const { cores } = shop.services.machine;
  const origin = { root, checkout, cores, tracked: tracked.map(({ path }) => path) };
  return shop.services.scanImports(origin, files, signal);
}

/** The same in a workspace of its own. The scan starts while git still writes that. */
export async function scanAt(
  shop: Workshop,
  commit: string,
  files: Files,
  options: TakeOptions,
): Promise<ImportGraph> {
  const workspace = (await shop.pool()).take(commit, { ...options, forReading: true });
  try {
    const root = workspace.then(({ path }) => path);
    // It may fail before the scan waits for it. The failure is thrown below.
    root.catch(() => undefined);
    return await scanIn(shop, root, files, options.signal);
  } finally {
    (await workspace).release();
  }
}

/**
 * A workspace costs more than the scan, so the user's checkout serves if it is the same as one.
 * The user may go on working meanwhile, so it has to be that afterwards too.
 */
export async function scanBase(
  shop: Workshop,
  scope: Scope,
  signal: AbortSignal,
): Promise<ImportGraph> {
  const repository = await shop.repository();
  const isPristine = (): Promise<boolean> =>
    repository.isPristine(scope.base, scope.tracked.length);
  if (await isPristine()) {
    const [scan] = await Promise.allSettled([scanIn(shop, repository.root, scope, signal)]);
    if (scan.status === 'fulfilled' && (await isPristine())) return scan.value;
    signal.throwIfAborted();
  }
  return scanAt(shop, scope.base, scope, { signal });
}
