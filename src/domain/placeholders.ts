import { must } from './collections.js';
import type { Paths } from './work.js';

/** A placeholder in a command. `${file}` is the shell's own, and `\{file}` is escaped. */
export const PLACEHOLDER = /(?<![$\\])\{(files?|outputs?|original)\}/g;

const SINGULAR = ['file', 'output', 'original'] as const;
export type Placeholder = (typeof SINGULAR)[number] | 'files' | 'outputs';

/** What each placeholder stands for in one run of a command. */
export type Filling = Partial<Record<Placeholder, readonly string[]>>;

/** Longer lists are split over several runs, as `xargs` does, to fit what a system allows. */
const MAX_PATHS_PER_RUN = 1000;
const MAX_PATH_BYTES_PER_RUN = 64 * 1024;

export function placeholdersIn(command: string): Set<Placeholder> {
  return new Set(command.match(PLACEHOLDER)?.map((found) => found.slice(1, -1) as Placeholder));
}

export function usesPaths(command: string): boolean {
  return placeholdersIn(command).size > 0;
}

export function runsOncePerFile(command: string): boolean {
  const used = placeholdersIn(command);
  return SINGULAR.some((name) => used.has(name));
}

/** Whether `command` is about outputs, and would be skipped for some file that has none. */
export function lacksOutput(command: string, { subjects, outputs }: Paths): boolean {
  const used = placeholdersIn(command);
  if (!used.has('output') && !used.has('outputs')) return false;
  const singular = SINGULAR.filter((name) => used.has(name));
  return (
    outputs.length === 0 || subjects.some((one) => singular.some((name) => one[name] === null))
  );
}

/** The runs that `command` needs. With placeholders and no path to fill them, there is none. */
export function fillingsOf(command: string, { subjects, outputs }: Paths): Filling[] {
  const used = placeholdersIn(command);
  if (used.size === 0) return [{}];
  const lists = { files: [...new Set(subjects.flatMap(({ file }) => file ?? []))], outputs };
  const singular = SINGULAR.filter((name) => used.has(name));
  if (singular.length > 0) {
    const distinct = new Map<string, Filling>();
    for (const subject of subjects) {
      if (singular.some((name) => subject[name] === null)) continue;
      const own = singular.map((name) => [name, [must(subject[name])]] as const);
      distinct.set(JSON.stringify(own), Object.assign(Object.fromEntries(own), lists));
    }
    return [...distinct.values()];
  }
  if (used.size > 1) {
    const runs = splitList([...lists.files, ...outputs]).length;
    const share = (paths: readonly string[], run: number): readonly string[] =>
      paths.length < runs
        ? paths
        : paths.slice((run * paths.length) / runs, ((run + 1) * paths.length) / runs);
    return Array.from({ length: runs }, (_, run) => ({
      files: share(lists.files, run),
      outputs: share(outputs, run),
    }));
  }
  const name = used.has('files') ? 'files' : 'outputs';
  return splitList(lists[name]).map((paths) => ({ [name]: paths }));
}

function splitList(paths: readonly string[]): string[][] {
  const lists: string[][] = [];
  let bytes = Infinity;
  for (const path of paths) {
    if (bytes > MAX_PATH_BYTES_PER_RUN || lists.at(-1)?.length === MAX_PATHS_PER_RUN) {
      lists.push([]);
      bytes = 0;
    }
    must(lists.at(-1)).push(path);
    bytes += Buffer.byteLength(path);
  }
  return lists;
}
