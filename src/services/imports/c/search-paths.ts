import { relative, resolve } from 'node:path';

import { groupBy } from '../../../domain/collections.js';
import { foldersAbove, suffixesOf } from '../folders.js';
import type { Sources } from '../sources.js';
import { readCompileCommands, type CompileCommand } from './compile-commands.js';

/** Folders of the repository, in the compiler's order. `"…"` looks in both lists, `<…>` in one. */
export interface SearchPath {
  quoted: string[];
  angled: string[];
}

const FLAG = /^(-I|-iquote|-isystem|-idirafter)(.*)$/s;

/** Where each file's includes are looked for. One with no command borrows the nearest file's. */
export async function searchPaths(sources: Sources): Promise<(path: string) => SearchPath> {
  const commands = await readCompileCommands(sources.checkout);
  const top = topOf(commands, sources);
  const byPlace = new Map<string, SearchPath>();
  /** Most files of a project have the same flags. */
  const shared = new Map<string, SearchPath>();
  for (const command of commands) {
    await sources.pause();
    const path = relative(top, command.file);
    if (isOutside(path) || byPlace.has(path)) continue;
    const flags = flagsOf(command.words());
    const key = JSON.stringify([command.directory, flags]);
    const searchPath = shared.get(key) ?? searchPathOf(flags, command.directory, top);
    shared.set(key, searchPath);
    for (const place of placesOf(path)) if (!byPlace.has(place)) byPlace.set(place, searchPath);
  }
  return (path) =>
    byPlace.get(placesOf(path).find((place) => byPlace.has(place)) ?? '.') ?? {
      quoted: [],
      angled: [],
    };
}

/** The file, its name with any ending, and its folders. */
function placesOf(path: string): string[] {
  return [path, path.replace(/\.[^./]*$/, '.*'), ...foldersAbove(path)];
}

function isOutside(path: string): boolean {
  return path === '..' || path.startsWith('../');
}

/** The checkout's path in the database. It differs after a move, through a link or in a container. */
function topOf(commands: CompileCommand[], { checkout, tracked }: Sources): string {
  if (commands.some(({ file }) => tracked.has(relative(checkout, file)))) return checkout;
  const tops = commands.flatMap(({ file }) => {
    const path = suffixesOf(file).find((suffix) => tracked.has(suffix));
    return path ? [file.slice(0, -path.length)] : [];
  });
  const votes = [...groupBy(tops, (top) => top).values()].sort((a, b) => b.length - a.length);
  return votes[0]?.[0] ?? checkout;
}

function flagsOf(words: string[]): [flag: string, folder: string][] {
  return words.flatMap((word, at) => {
    const [, flag, attached] = FLAG.exec(word) ?? [];
    const folder = attached || words[at + 1];
    return flag && folder ? [[flag, folder]] : [];
  });
}

function searchPathOf(flags: [string, string][], directory: string, top: string): SearchPath {
  const foldersOf = (wanted: string): string[] =>
    flags
      .filter(([flag]) => flag === wanted)
      .map(([, folder]) => relative(top, resolve(directory, folder)) || '.')
      .filter((folder) => !isOutside(folder));
  return {
    quoted: foldersOf('-iquote'),
    angled: ['-I', '-isystem', '-idirafter'].flatMap(foldersOf),
  };
}
