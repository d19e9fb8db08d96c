import { once } from 'node:events';
import { Worker } from 'node:worker_threads';

import { chunk } from '../../../domain/collections.js';
import { packageFile } from '../../../domain/product.js';
import type { Edge } from '../scanner.js';
import type { Sources } from '../sources.js';

/** Fewer files are scanned before a thread has started and warmed up. */
export const MIN_FILES_PER_THREAD = 4000;
const MAX_THREADS = 4;

const PROGRAM = packageFile('dist/services/imports/javascript/thread.js');
/** The parser recurses, so it gets the stack that it would have on the main thread. */
const STACK_MB = 8;

export interface Share {
  root: string;
  paths: readonly string[];
}

/** The edges of a file that another thread has, or nothing if that thread failed. */
type Pending = () => Promise<Edge[] | undefined>;

/** Leaves the first share of `paths` to the caller, and starts a thread for each of the others. */
export function shareOut(sources: Sources, paths: readonly string[]): Map<string, Pending> {
  const worthwhile = Math.floor(paths.length / MIN_FILES_PER_THREAD);
  const threads = Math.min(sources.cores, worthwhile, MAX_THREADS);
  const elsewhere = new Map<string, Pending>();
  if (threads < 2) return elsewhere;
  for (const share of chunk(paths, Math.ceil(paths.length / threads)).slice(1)) {
    const edges = scanInThread({ root: sources.root, paths: share }, sources.signal);
    share.forEach((path, index) => elsewhere.set(path, async () => (await edges)[index]));
  }
  return elsewhere;
}

async function scanInThread(workerData: Share, signal: AbortSignal): Promise<Edge[][]> {
  let thread: Worker | undefined;
  try {
    const resourceLimits = { stackSizeMb: STACK_MB };
    thread = new Worker(PROGRAM, { workerData, resourceLimits, execArgv: [] });
    const [edges] = (await once(thread, 'message', { signal })) as [Edge[][]];
    return edges;
  } catch {
    // The caller scans these itself, and so meets any error that was not the thread's own.
    await thread?.terminate();
    return [];
  }
}
