import { must } from '../../domain/collections.js';
import { joinNul, splitNul } from '../machine/program.js';
import type { Git } from './git.js';

/** A file as git stores it. */
export interface Version {
  mode: string;
  oid: string;
}

/** What became of one path. Null stands for no file. */
export interface Delta {
  path: string;
  before: Version | null;
  after: Version | null;
}

export const FOLDER_MODE = '040000';
export const SUBMODULE_MODE = '160000';

/** Git checks each entry against each path that it is given. Past this, it is quicker to list all. */
export const MAX_NAMED_CHARS = 16 * 1024;

/** By itself, a diff finds no edited file that has moved once more than 1,000 have. A merge has this limit. */
export const FIND_RENAMES = ['-M', '-l7000'];

export const RAW_DIFF = ['-r', '-z', '--raw', '--no-renames', '--no-abbrev'];

/** Reads raw diffs. Each commit id in the output starts a new one. */
export function parseDiffs(text: string): Delta[][] {
  const diffs: Delta[][] = [];
  const fields = splitNul(text).values();
  for (const field of fields) {
    if (!field.startsWith(':') || diffs.length === 0) diffs.push([]);
    if (!field.startsWith(':')) continue;
    const [oldMode, newMode, oldOid, newOid] = field.slice(1).split(' ');
    const path = must(fields.next().value);
    must(diffs.at(-1)).push({
      path,
      before: versionOf(oldMode, oldOid),
      after: versionOf(newMode, newOid),
    });
  }
  return diffs;
}

function versionOf(mode: string | undefined, oid: string | undefined): Version | null {
  return mode === '000000' ? null : { mode: must(mode), oid: must(oid) };
}

/** The difference between each pair of commits, from one run of git. */
export async function diffAll(
  git: Git,
  pairs: readonly (readonly [from: string, to: string])[],
): Promise<Delta[][]> {
  // Git keeps the parents that a line gives a commit, so no commit may rely on its real ones.
  const input = pairs.map(([from, to]) => `${to} ${from}\n`).join('');
  return parseDiffs(await git.text(['diff-tree', '--stdin', '--always', ...RAW_DIFF], { input }));
}

export function isSameVersion(a: Version | null, b: Version | null): boolean {
  return a?.mode === b?.mode && a?.oid === b?.oid;
}

/** Input for `update-index -z --index-info` that sets each path to one side of its delta. */
export function indexInfo(deltas: readonly Delta[], side: 'before' | 'after'): string {
  return joinNul(
    deltas.map((delta) => {
      const { oid } = must(delta[side] ?? delta.before ?? delta.after);
      return `${delta[side]?.mode ?? '0'} ${oid}\t${delta.path}`;
    }),
  );
}

/** The folders above a path, from the top down. */
export function foldersOf(path: string): string[] {
  const folders: string[] = [];
  for (let at = path.indexOf('/'); at >= 0; at = path.indexOf('/', at + 1))
    folders.push(path.slice(0, at));
  return folders;
}

export function setsAttributes(path: string): boolean {
  return `/${path}`.endsWith('/.gitattributes');
}
