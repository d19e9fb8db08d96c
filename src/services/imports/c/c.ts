import { posix } from 'node:path';

import { pathFrom, suffixesOf } from '../folders.js';
import type { Edge, Scanner } from '../scanner.js';
import type { Sources } from '../sources.js';
import { readIncludes, type Include } from './includes.js';
import { searchPaths } from './search-paths.js';

const SYSTEM_HEADERS = `
  assert complex ctype dirent dlfcn endian err errno error fcntl features fenv float fnmatch getopt
  glob inttypes io limits locale malloc math memory netdb poll process pthread regex sched search
  semaphore setjmp signal stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib string strings
  syslog termios threads time unistd wchar wctype windows
`;
const SYSTEM_NAMES = new Set(SYSTEM_HEADERS.match(/\w+/g)?.map((name) => `${name}.h`));

/** Reads C and C++. Every `#include` counts, whatever `#if` it is under. */
export async function scanner(sources: Sources): Promise<Scanner> {
  const searchPathOf = await searchPaths(sources);
  const bySuffix = onlyFileBySuffix(sources.tracked);
  return async (path) => {
    const { quoted, angled } = searchPathOf(path);
    const beside = posix.dirname(path);
    const find = ({ name, isQuoted }: Include): string | null | undefined => {
      // A file that names itself means the next of that name, as with `#include_next`.
      const isOther = (file: string): boolean => file !== path && sources.tracked.has(file);
      const inFolders = (folders: readonly string[]): string | undefined => {
        const folder = folders.find((folder) => isOther(pathFrom(folder, name)));
        return folder && pathFrom(folder, name);
      };
      const found = inFolders(isQuoted ? [beside, ...quoted, ...angled] : angled);
      if (found || (!isQuoted && isSystemHeader(name))) return found;
      return inFolders([beside]) ?? bySuffix.get(posix.normalize(name).replace(/^(\.\.\/)+/, ''));
    };
    const files = new Set((await readIncludes(sources, path)).map(find));
    return [...files].flatMap((file): Edge[] => (file ? [[file, 1]] : []));
  };
}

/** Nobody means their own `time.h` by `<time.h>`, or a script called `version` by `<version>`. */
function isSystemHeader(name: string): boolean {
  return SYSTEM_NAMES.has(name) || /^(sys\/|[a-z_]+$)/.test(name);
}

/** Null stands for several files. */
function onlyFileBySuffix(paths: Iterable<string>): Map<string, string | null> {
  const only = new Map<string, string | null>();
  for (const path of paths) {
    for (const suffix of suffixesOf(path)) only.set(suffix, only.has(suffix) ? null : path);
  }
  return only;
}
