import picomatch from 'picomatch';

import { groupBy, unique } from './collections.js';
import { unicodeForms } from './names.js';
import { Problem, Unsound } from './problem.js';
import type { Settings } from './settings/schema.js';
import { clip, listSome, shortCommit } from './wording.js';
import { claimsOf, plainFailure, type Failure, type Leaf } from './work.js';

/** Workers must not be able to loosen the settings that judge them. */
const ALWAYS_PROTECTED = '.cleveragents';

/** Picomatch takes no longer one. */
const MAX_PATTERN_CHARS = 65_536;
const MAX_GLOB_CHARS = MAX_PATTERN_CHARS - '/**'.length;

export type PathTest = (path: string) => boolean;

/** Picomatch's own matchers build a report for each path, which costs more than the match. */
export function globPattern(glob: string): RegExp {
  return picomatch.makeRe(glob, { dot: true, flags: 's' });
}

/** Matches a path that a glob matches, that it spells out, or that lies in a folder it names. */
export function matchGlobs(globs: readonly string[]): PathTest {
  globs.forEach(checkGlob);
  return matchUnchecked(globs);
}

function checkGlob(glob: string): void {
  if (glob.length <= MAX_GLOB_CHARS) return;
  const message = `The glob "${clip(glob, 60)}" is over the limit of ${MAX_GLOB_CHARS} characters.`;
  throw new Problem('bad_input', message, 'Give several, or use --select.');
}

function matchUnchecked(globs: readonly string[]): PathTest {
  const patterns = globs
    .flatMap(unicodeForms)
    .map((glob) => glob.replace(/^\.?\/+|\/+$/g, '').replace(/^\.?$/, '**'));
  const negated = patterns.find((pattern) => /^![^(]/.test(pattern));
  if (negated) {
    const hint = 'List what to leave out under --exclude (scope.exclude), without the "!".';
    throw new Problem('bad_input', `The glob "${negated}" is negated.`, hint);
  }
  const inFolders = patterns.filter((glob) => !glob.includes('*')).map((glob) => `${glob}/**`);
  // A glob grows when its accents are taken apart, and that form may be too long.
  const fitting = [...patterns, ...inFolders].filter(({ length }) => length <= MAX_PATTERN_CHARS);
  return matchAny(patterns, unique(fitting));
}

function matchAny(paths: readonly string[], globs: readonly string[]): PathTest {
  const literal = new Set([...paths, ...globs]);
  // A path meets only the globs of the folders above it, so a list of n files does not cost n².
  const byStem = new Map(
    [...groupBy(globs, stemOf)].map(([stem, own]) => [stem, own.map(globPattern)]),
  );
  return (path) => {
    if (literal.has(path)) return true;
    if (path === '') return false;
    for (let end = path.length; ; end = Math.max(path.lastIndexOf('/', end - 1), 0)) {
      if (byStem.get(path.slice(0, end))?.some((one) => one.test(path))) return true;
      if (end === 0) return false;
    }
  };
}

/** The names at the start of a glob that stand for themselves. Whatever it matches starts with them. */
function stemOf(glob: string): string {
  if (glob.includes('|') || glob.startsWith('./')) return '';
  return /^[^*?[\]{}()!+@\\"^$\0]+(?=\/(?![?+{])|$)/.exec(glob)?.[0] ?? '';
}

/** The same, and also whatever lies in a folder that a glob matches. What is kept out is kept out whole. */
export function matchTrees(globs: readonly string[]): PathTest {
  globs.forEach(checkGlob);
  return matchUnchecked(withFolders(globs));
}

function withFolders(globs: readonly string[]): string[] {
  return [...globs, ...globs.map((glob) => `${glob.replace(/\/+$/, '')}/**`)];
}

/** Matches a leaf's outputs. They are made from file names, so only `*` is special in them. */
export function matchOutputs(outputs: readonly string[]): PathTest {
  const globs = outputs
    .filter((output) => output.includes('*') || output.endsWith('/'))
    .map((output) => output.replace(/[\\?[\]{}()!+@|]/g, '\\$&').replace(/\/$/, '/**'));
  return matchAny(outputs, globs);
}

export function matchProtected(scope: Settings['scope']): PathTest {
  return matchTrees([...scope.protect, ALWAYS_PROTECTED]);
}

/** A name that is not UTF-8 has lost bytes on its way here, and no longer names its file. */
const isMisnamed: PathTest = (path) => path.includes('\uFFFD');

export interface Selection<File> {
  files: File[];
  /** Globs of `include` that matched nothing, while others did. */
  idleGlobs: string[];
}

/** The files of `commit` that a plan works on. */
export function selectFiles<File extends { path: string }>(
  tracked: readonly File[],
  scope: Settings['scope'],
  commit: string,
  among = `commit ${shortCommit(commit)}`,
): Selection<File> {
  const include = scope.include.length > 0 ? scope.include : ['**'];
  const isIncluded = matchGlobs(include);
  const isLeftOut = matchTrees([...scope.exclude, ...scope.protect, ALWAYS_PROTECTED]);
  const included = tracked.filter(({ path }) => isIncluded(path));
  const files = included.filter(({ path }) => !isLeftOut(path));
  const quoted = listSome(include.map((glob) => `"${glob}"`));
  if (included.length === 0) {
    throw new Unsound(
      'schema',
      `No file of ${among} matches ${quoted}.`,
      nearMiss(include, tracked) ??
        'Globs start at the top of the repository and match committed files only. `*` stays inside one folder, and `**` crosses folders.',
    );
  }
  if (files.length === 0) {
    const message = `Every file of ${among} that matches ${quoted} is excluded or protected.`;
    throw new Problem('bad_input', message, 'Check --exclude and --protect.');
  }
  const misnamed = files.filter(({ path }) => isMisnamed(path)).map(({ path }) => path);
  if (misnamed.length > 0) {
    const message = `These file names are not UTF-8: ${listSome(misnamed)}.`;
    throw new Problem('bad_input', message, 'Rename them, or leave them out with --exclude.');
  }
  return { files, idleGlobs: idleAmong(include, included, matchGlobs) };
}

function idleAmong(
  globs: readonly string[],
  files: readonly { path: string }[],
  match: typeof matchGlobs,
): string[] {
  const named = new Set(files.map(({ path }) => path));
  return globs.filter((glob) => {
    if (named.has(glob)) return false;
    const matches = match([glob]);
    return !files.some(({ path }) => matches(path));
  });
}

/** What to say of globs that match nothing. An exclusion is often idle, so only a slip in one is told. */
export function warningsOnGlobs(
  { protect, exclude }: Settings['scope'],
  { idleGlobs, tracked }: { idleGlobs: readonly string[]; tracked: readonly { path: string }[] },
): string[] {
  const explained = (finding: string, ...globs: string[]): string =>
    [finding, nearMiss(globs, tracked)].join(' ').trimEnd();
  const keptOut = (how: string) => (glob: string) =>
    explained(`The ${how} "${glob}" matches no file.`, ...withFolders([glob]));
  return [
    ...idleGlobs.map((glob) => explained(`No file matches "${glob}".`, glob)),
    ...idleAmong(protect, tracked, matchTrees).map(keptOut('protected')),
    ...idleAmong(exclude, tracked, matchTrees)
      .filter((glob) => nearMiss(withFolders([glob]), tracked))
      .map(keptOut('excluded')),
  ];
}

/** Says so, if the globs would match on Windows. */
function nearMiss(
  globs: readonly string[],
  tracked: readonly { path: string }[],
): string | undefined {
  const matches = matchUnchecked(globs.map((glob) => glob.toLowerCase().replaceAll('\\', '/')));
  const near = tracked.find(({ path }) => matches(path.toLowerCase()));
  return near && `Letter case counts in a glob, and "/" is between names, as in ${near.path}`;
}

export type WriteCheck = (
  leaf: Pick<Leaf, 'files' | 'products' | 'step' | 'unbounded' | 'repair'>,
  written: readonly string[],
) => Failure | null;

/** Steps and `fixup` may write anywhere but in protected paths. `who` names the writer. */
export function checkProtected(
  isProtected: PathTest,
  who: string,
  written: readonly string[],
): Failure | null {
  const forbidden = written.filter(isProtected);
  if (forbidden.length > 0) {
    return plainFailure('scope', `${who} changed protected paths: ${listSome(forbidden)}`);
  }
  if (!written.some(isMisnamed)) return null;
  const names = listSome(written.filter(isMisnamed));
  return plainFailure('scope', `${who} wrote files whose names are not UTF-8: ${names}`);
}

/** Judges the paths that a change adds, alters or deletes against its leaf's write scope. */
export function writeCheck(scope: Settings['scope']): WriteCheck {
  const isProtected = matchProtected(scope);
  const isExcluded = matchTrees(scope.exclude);
  const isShared = matchGlobs(scope.write);
  return (leaf, written) => {
    const failure = checkProtected(isProtected, leaf.step ? 'the step' : 'the worker', written);
    if (failure || leaf.step) return failure;
    const own = new Set(leaf.files);
    const isOutput = matchOutputs(claimsOf(leaf));
    const mayWrite = (path: string): boolean =>
      own.has(path) || isOutput(path) || isShared(path) || (leaf.unbounded && !isExcluded(path));
    const outside = written.filter((path) => !mayWrite(path));
    if (outside.length === 0) return null;
    const message = `the worker wrote outside the leaf's write scope: ${listSome(outside)}`;
    return plainFailure('scope', `${message}. To allow that, use --output or scope.write`);
  };
}
