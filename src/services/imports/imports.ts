import type { ImportGraph } from '../../domain/strategy/cycles.js';
import type { Language } from './scanner.js';
import { Sources, type Origin, type ScannedFile } from './sources.js';
import { MAX_SCANNED_BYTES } from './text.js';

/** Parsers are heavy, so each is loaded only when a file in scope needs it. */
const LANGUAGES: [files: RegExp, load: () => Promise<Language>][] = [
  [/\.[cm]?[jt]sx?$/, () => import('./javascript/javascript.js')],
  [/\.py[iw]?$/, () => import('./python/python.js')],
  [/\.rs$/, () => import('./rust/rust.js')],
  [/\.go$/, () => import('./go/go.js')],
  [/\.java$/, () => import('./java/java.js')],
  [/\.([ch](pp|xx|\+\+)?|cc|hh|cuh?|in[cl]|[it]pp|tcc)$/i, () => import('./c/c.js')],
];

/** How `files` import each other. Those of other languages are not in the graph. */
export async function scanImports(
  origin: Origin,
  files: readonly ScannedFile[],
  signal: AbortSignal,
): Promise<ImportGraph> {
  const sources = new Sources(origin, files, signal);
  const readable = files.filter(({ bytes }) => bytes <= MAX_SCANNED_BYTES).map(({ path }) => path);
  const graph = new Map<string, Map<string, number>>();
  for (const [pattern, load] of LANGUAGES) {
    const paths = readable.filter((path) => pattern.test(path));
    if (paths.length === 0) continue;
    const language = await load();
    if (!language.readsAhead) await sources.copied();
    const scan = await language.scanner(sources, paths);
    for (const path of paths) {
      await sources.pause();
      const imports = new Map<string, number>();
      for (const [named, strength] of await scan(path)) {
        const imported = sources.inScope(
          language.followsLinks ? named : sources.behindLinks(named),
        );
        if (imported === undefined || imported === path) continue;
        imports.set(imported, (imports.get(imported) ?? 0) + strength);
      }
      graph.set(path, imports);
    }
  }
  return graph;
}
