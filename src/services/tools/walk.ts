import { lstatSync, readdirSync, type Dirent } from 'node:fs';

import picomatch from 'picomatch';
import { z } from 'zod';

import type { PathTest } from '../../domain/scope.js';
import { foldersOf } from '../git/deltas.js';
import { readWhole } from './file-access.js';
import { IgnoreRules } from './ignore-rules.js';
import { isGit, isHidden, type Spot } from './location.js';
import { matchInTime } from './pace.js';
import type { Site } from './tool.js';

const MAX_GLOB_CHARS = 1000;
/** Each look at the clock costs a thread, so entries are matched this many at a time. */
const ENTRIES_PER_MATCH = 500;
/** Any other dependency is in `.git/info/exclude`. A command may have installed these since. */
const ALWAYS_IGNORED = ['node_modules/', '.venv/', '__pycache__/'];

export const globArgument = z
  .string()
  .max(MAX_GLOB_CHARS)
  .optional()
  .describe('Only files that match, such as "*.ts" or "src/**/*.test.js".');

interface Entry {
  path: string;
  isFolder: boolean;
  /** Those of the folder that holds it. */
  rules: IgnoreRules;
}

/**
 * The sorted paths of the files and links below `start` that an agent may see, without what git
 * would ignore. It follows no link. An ignored folder that is asked for by name is shown all the same.
 */
export async function filesBelow(
  site: Site,
  start: Spot,
  { glob, pace }: { glob: string | undefined; pace: () => Promise<void> },
): Promise<string[]> {
  if (!start.stats?.isDirectory()) return [start.path];
  const isWanted = glob ? matchGlob(glob, prefixOf(start.path)) : () => true;
  const files: string[] = [];
  const folders = [{ path: start.path, rules: rulesAbove(site, start.path) }];
  const unjudged: Entry[] = [];
  while (folders.length + unjudged.length > 0) {
    await pace();
    const folder = unjudged.length < ENTRIES_PER_MATCH ? folders.pop() : undefined;
    if (folder) {
      for (const entry of entriesOf(site, folder.path, folder.rules)) unjudged.push(entry);
      continue;
    }
    const entries = unjudged.splice(-ENTRIES_PER_MATCH);
    const isKept = ({ path, isFolder, rules }: Entry): boolean =>
      !rules.ignores(path, isFolder) && (isFolder || isWanted(path));
    for (const entry of matchInTime(() => entries.filter(isKept))) {
      if (entry.isFolder) folders.push(entry);
      else if (!isHidden(site, entry.path)) files.push(entry.path);
    }
  }
  return files.sort();
}

export function prefixOf(folder: string): string {
  return folder && `${folder}/`;
}

/** A glob without a slash holds at any depth. Another may start at the top, or at `prefix`. */
function matchGlob(glob: string, prefix: string): PathTest {
  const [, negation, body = ''] = /^(!(?!\())?(.*)$/s.exec(glob) ?? [];
  const matches = picomatch(body.includes('/') ? body : `**/${body}`, { dot: true });
  return (path) => (matches(path) || matches(path.slice(prefix.length))) !== Boolean(negation);
}

function entriesOf(site: Site, folder: string, above: IgnoreRules): Entry[] {
  const prefix = prefixOf(folder);
  const found = listing(`${site.view}/${folder}`).filter(({ name }) => !isGit(name));
  const hasRules = found.some(({ name }) => name === '.gitignore');
  const rules = hasRules ? withFile(site, above, prefix, `${prefix}.gitignore`) : above;
  return found.map((entry) => ({
    path: prefix + entry.name,
    isFolder: entry.isDirectory(),
    rules,
  }));
}

function rulesAbove(site: Site, start: string): IgnoreRules {
  let rules = new IgnoreRules().with('', ALWAYS_IGNORED);
  const isFolder = (path: string): boolean =>
    lstatSync(`${site.view}/${path}`, { throwIfNoEntry: false })?.isDirectory() ?? false;
  if (['.git', '.git/info'].every(isFolder)) rules = withFile(site, rules, '', '.git/info/exclude');
  let prefix = '';
  for (const folder of foldersOf(prefixOf(start))) {
    const next = withFile(site, rules, prefix, `${prefix}.gitignore`);
    if (matchInTime(() => next.ignores(folder, true))) return new IgnoreRules();
    [rules, prefix] = [next, prefixOf(folder)];
  }
  return rules;
}

/** As git does, it goes on without a file that it cannot read. */
function withFile(site: Site, rules: IgnoreRules, prefix: string, path: string): IgnoreRules {
  try {
    const text = new TextDecoder().decode(readWhole({ path, file: `${site.view}/${path}` }));
    return matchInTime(() => rules.with(prefix, text.split(/\r?\n/)));
  } catch {
    return rules;
  }
}

function listing(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
