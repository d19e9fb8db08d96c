import type { Edge, Scanner } from '../scanner.js';
import type { Sources } from '../sources.js';
import { requestsIn, type Request } from './requests.js';
import { Resolver } from './resolver.js';
import { shareOut } from './threads.js';

export const readsAhead = true;
export const followsLinks = true;

/** Reads JavaScript and TypeScript. Parsing needs no private copy, so it starts before that is there. */
export async function scanner(sources: Sources, paths: readonly string[]): Promise<Scanner> {
  const parsed = new Map<string, Request[]>();
  await sources.readAhead(paths, (path, source) => parsed.set(path, requestsIn(path, source)));
  const resolver = new Resolver(sources.root);
  const scanHere = (path: string): Edge[] =>
    resolver.edgesOf(path, parsed.get(path) ?? requestsIn(path, sources.read(path)));
  const unread = paths.filter((path) => !parsed.has(path));
  const elsewhere = shareOut(sources, unread);
  return async (path) => (await elsewhere.get(path)?.()) ?? scanHere(path);
}
