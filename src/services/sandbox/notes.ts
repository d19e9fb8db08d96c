import { dirname, join, normalize } from 'node:path';
import { stripVTControlCharacters } from 'node:util';

import { unique } from '../../domain/collections.js';
import { listSome } from '../../domain/wording.js';
import type { Visit } from '../shell/shell.js';
import { findProgram, isWithin, realPathOf } from '../machine/paths.js';
import type { View } from './view.js';

const NO_NETWORK =
  /ENETUNREACH|EAI_AGAIN|ENOTFOUND|ECONNREFUSED|network is unreachable|connection refused|(could not|couldn't|failed to|unable to) (resolve host|connect)|name resolution|UnknownHost|fetch failed|listen EPERM/i;
const NO_WRITING = /EROFS|read-only file system/i;
const NO_FILE =
  /ENOENT|EACCES|EPERM|no such file|not found|nonexistent|cannot|can't|could not|unable to|denied|not permitted/i;
const NO_FOLDER = /cannot (create|touch)|nonexistent|mkdir/i;
const NO_PROGRAM = /([\w.+-]+): (?:command )?not found/g;
const PATH = /(?<![\w./:}-])(?:~|\$HOME|\$\{HOME\})?\/[\p{L}\p{N}_@+./-]+/gu;

/** Each costs a look at the disk, and an output may name thousands. */
const MAX_PATHS = 50;
const MAX_NAMED = 2;

export interface Scene {
  view: View;
  visit: Visit;
  checkout: string;
  /** The names of the user's variables that the command did not get. */
  withheld: readonly string[];
}

/**
 * The settings that may mend a failure. The kernel does not say what it kept from a command, so
 * these are guesses from the command and its output.
 */
export function notesOn(command: string, rawOutput: string, scene: Scene): string[] {
  const output = stripVTControlCharacters(rawOutput);
  const complaints = output.split('\n').filter((line) => NO_FILE.test(line));
  const programs = Array.from(output.matchAll(NO_PROGRAM), ([, name = '']) => name).slice(0, 3);
  const unseen = [
    ...pathsIn([...complaints, command], scene),
    ...programs.flatMap((name) => findProgram(name, scene.visit.env) ?? []),
  ].filter((path) => isUnseen(path, scene));
  const isOfCheckout = (path: string): boolean => isWithin(path, scene.checkout);
  const elsewhere = unique(unseen.filter((path) => !isOfCheckout(path)));
  const creations = complaints.filter((line) => NO_FOLDER.test(line));
  const wroteOutside =
    NO_WRITING.test(output) ||
    pathsIn(creations, scene).some((path) => isUnseen(dirname(path), scene));
  const words = new Set([...(output.match(/\w+/g) ?? []), ...(command.match(/\w+/g) ?? [])]);
  const variables = scene.withheld.filter((name) => name.length > 2 && words.has(name));

  return [
    /^(bwrap|sandbox-exec): /m.test(output) &&
      'The sandbox did not start. Check sandbox.read and sandbox.cache, or set sandbox.mode = "none".',
    !scene.visit.network &&
      NO_NETWORK.test(output) &&
      'There is no network, and no way to this machine’s servers. To allow both, set sandbox.network = true.',
    wroteOutside &&
      'Only the workspace and $TMPDIR can be written. To allow another folder, add it to sandbox.cache.',
    elsewhere.length > 0 &&
      `Out of reach, unless added to sandbox.read: ${listSome(elsewhere, MAX_NAMED)}`,
    unseen.some(isOfCheckout) &&
      'Your checkout is out of reach. Use a relative path, with workspace.dependencies if it is untracked, or sandbox.read.',
    variables.length > 0 &&
      `Not passed on, unless added to sandbox.env: ${listSome(variables, MAX_NAMED)}`,
  ].filter((note) => note !== false);
}

function pathsIn(lines: readonly string[], { view }: Scene): string[] {
  return unique(lines.flatMap((line) => line.match(PATH) ?? []))
    .slice(0, MAX_PATHS)
    .map((path) => path.replace(/\.$/, ''))
    .map((path) =>
      path[0] === '/' ? normalize(path) : join(view.home, path.replace(/^[^/]+/, '')),
    );
}

/** Whether the user has something at `path`, and the command did not. */
function isUnseen(path: string, { view, visit }: Scene): boolean {
  const real = /^\/(dev|proc)(\/|$)/.test(path) ? null : realPathOf(path);
  if (real === null || real === '/' || view.shows(real)) return false;
  if (view.mounts.some((mount) => mount.access === 'private' && mount.path === real)) return false;
  return ![visit.path, ...visit.readable].some((own) => isWithin(real, own));
}
