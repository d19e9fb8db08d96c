import picomatch from 'picomatch';

import { Problem } from './problem.js';
import type { Settings } from './settings/schema.js';
import { listSome, shortCommit } from './wording.js';
import { plainFailure, type Failure, type Leaf } from './work.js';

/** Workers must not be able to loosen the settings that judge them. */
const ALWAYS_PROTECTED = '.cleveragents';

export type PathTest = (path: string) => boolean;

/** Matches a path that a glob matches, that it spells out, or that lies in a folder it names. */
export function matchGlobs(globs: readonly string[]): PathTest {
  const patterns = globs.map((glob) => glob.replace(/^\.?\/+|\/+$/g, '').replace(/^\.?$/, '**'));
  const negated = patterns.find((pattern) => /^![^(]/.test(pattern));
  if (negated) {
    const hint = 'List what to leave out under --exclude (scope.exclude), without the "!".';
    throw new Problem('bad_input', `The glob "${negated}" is negated.`, hint);
  }
  const inFolders = patterns.filter((glob) => !glob.includes('*')).map((glob) => `${glob}/**`);
  const matches = picomatch([...patterns, ...inFolders], { dot: true, flags: 's' });
  const literal = new Set(patterns);
  return (path) => literal.has(path) || matches(path);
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
): Selection<File> {
  const include = scope.include.length > 0 ? scope.include : ['**'];
  const isIncluded = matchGlobs(include);
  const isLeftOut = matchGlobs([...scope.exclude, ...scope.protect, ALWAYS_PROTECTED]);
  const included = tracked.filter(({ path }) => isIncluded(path));
  const files = included.filter(({ path }) => !isLeftOut(path));
  const quoted = listSome(include.map((glob) => `"${glob}"`));
  if (included.length === 0) {
    throw new Problem(
      'bad_input',
      `No file of commit ${shortCommit(commit)} matches ${quoted}.`,
      'Globs start at the top of the repository and match committed files only.',
    );
  }
  if (files.length === 0) {
    const message = `Every file that matches ${quoted} is excluded or protected.`;
    throw new Problem('bad_input', message, 'Check --exclude and --protect.');
  }
  const misnamed = files.map(({ path }) => path).filter(isMisnamed);
  if (misnamed.length > 0) {
    const message = `These file names are not UTF-8: ${listSome(misnamed)}.`;
    throw new Problem('bad_input', message, 'Rename them, or leave them out with --exclude.');
  }
  const idleGlobs = include.filter((glob) => {
    const matches = matchGlobs([glob]);
    return !included.some(({ path }) => matches(path));
  });
  return { files, idleGlobs };
}

export type WriteCheck = (
  leaf: Pick<Leaf, 'files' | 'unbounded'>,
  written: readonly string[],
) => Failure | null;

/** Judges the paths that a change adds, alters or deletes against its leaf's write scope. */
export function writeCheck(scope: Settings['scope']): WriteCheck {
  const isProtected = matchGlobs([...scope.protect, ALWAYS_PROTECTED]);
  const isExcluded = matchGlobs(scope.exclude);
  const isShared = matchGlobs(scope.write);
  return (leaf, written) => {
    const forbidden = written.filter(isProtected);
    if (forbidden.length > 0) {
      return plainFailure('scope', `the worker changed protected paths: ${listSome(forbidden)}`);
    }
    if (written.some(isMisnamed)) {
      const names = listSome(written.filter(isMisnamed));
      return plainFailure('scope', `the worker wrote files whose names are not UTF-8: ${names}`);
    }
    const own = new Set(leaf.files);
    const mayWrite = (path: string): boolean =>
      own.has(path) || isShared(path) || (leaf.unbounded && !isExcluded(path));
    const outside = written.filter((path) => !mayWrite(path));
    if (outside.length === 0) return null;
    const message = `the worker wrote outside the leaf's write scope: ${listSome(outside)}`;
    return plainFailure('scope', `${message}. To allow that, add them to scope.write`);
  };
}
