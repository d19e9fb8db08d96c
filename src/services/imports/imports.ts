import type { ImportGraph } from '../../domain/strategy/cycles.js';
import type { SourceFile } from '../../domain/strategy/leaves.js';
import type { Scanner } from './scanner.js';

/** A larger file is generated or data, and is taken to import nothing. */
const MAX_SCANNED_BYTES = 2 * 2 ** 20;

interface Language {
  files: RegExp;
  /** Parsers are heavy, so each is loaded by the first file that needs it. */
  load(root: string): Promise<Scanner>;
}

const LANGUAGES: Language[] = [
  {
    files: /\.[cm]?[jt]sx?$/,
    load: async (root) => (await import('./javascript.js')).scanner(root),
  },
];

/** How `files`, which lie in the checkout `root`, import each other. */
export async function scanImports(
  root: string,
  files: readonly SourceFile[],
  signal: AbortSignal,
): Promise<ImportGraph> {
  const inScope = new Set(files.map(({ path }) => path));
  const graph = new Map<string, Map<string, number>>();
  for (const language of LANGUAGES) {
    let scan: Scanner | undefined;
    for (const { path, bytes } of files) {
      signal.throwIfAborted();
      if (!language.files.test(path) || bytes > MAX_SCANNED_BYTES) continue;
      scan ??= await language.load(root);
      const imports = new Map<string, number>();
      for (const [imported, strength] of await scan(path)) {
        if (imported === path || !inScope.has(imported)) continue;
        imports.set(imported, (imports.get(imported) ?? 0) + strength);
      }
      graph.set(path, imports);
    }
  }
  return graph;
}
