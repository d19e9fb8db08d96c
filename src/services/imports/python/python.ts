import { WEAK, type Edge, type Scanner } from '../scanner.js';
import type { Sources } from '../sources.js';
import { Modules } from './modules.js';
import { readImports } from './statements.js';

/** Reads Python 2 and 3. An import needs the module that it names, not the packages around it. */
export function scanner(sources: Sources): Scanner {
  const modules = new Modules(sources);
  return async (path) => {
    const { imports, dialect } = await readImports(sources, path);
    return imports.flatMap((request): Edge[] => {
      const file = modules.find(request, path, dialect);
      return file ? [[file, request.isWeak ? WEAK : 1]] : [];
    });
  };
}
