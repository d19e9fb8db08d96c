import { closeSync, constants, existsSync, fstatSync, openSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

import { rawIn, statRaw } from '../machine/raw-paths.js';
import { foldersOf } from './deltas.js';
import type { Git } from './git.js';

/** The attributes under which a file with no CR in it may be stored as other bytes than it has. */
const CONVERTING = /filter|ident|working-tree-encoding|eol=crlf/;
const MAX_ATTRIBUTES_BYTES = 2 ** 20;
/** As the ending of a path, it fits all. */
const ANY = '';

/**
 * Tells the files that git stores and checks out as they are, unless they have a CR. It errs on one
 * side only: a file that it has doubts about is left to git.
 */
export class Conversions {
  private constructor(
    /** Of the paths that settings and attributes from outside of the tree may convert. */
    private readonly endings: readonly string[],
  ) {}

  static async read(git: Git): Promise<Conversions> {
    const keys = String.raw`^(core\.(autocrlf|eol|filemode)|attr\.tree)$`;
    const [settings, own, local, programs] = await Promise.all([
      git.find(['config', '--get-regexp', keys]),
      git.find(['config', '--type=path', 'core.attributesFile']),
      git.text(['rev-parse', '--git-path', 'info/attributes']),
      git.text(['--exec-path']),
    ]);
    const isHarmless = (line: string): boolean =>
      /^core\.(autocrlf (false|input)|eol (lf|native)|filemode true)$/i.test(line);
    if (git.env.GIT_ATTR_SOURCE || settings?.split('\n').every(isHarmless) === false)
      return new Conversions([ANY]);
    const home = git.env.XDG_CONFIG_HOME || join(git.env.HOME ?? homedir(), '.config');
    const system = ['/etc/gitattributes', join(programs, '../../etc/gitattributes')];
    const files = [own ?? join(home, 'git/attributes'), local, ...system];
    const paths = files.map((file) => resolve(git.cwd, file)).filter(existsSync);
    return new Conversions(paths.flatMap(endingsIn));
  }

  /** A test for raw paths of the tree in `root`. It holds until a `.gitattributes` there changes. */
  plainIn(root: string): (path: string) => boolean {
    const byFolder = new Map<string, readonly string[]>();
    const endingsOf = (folder: string): readonly string[] => {
      const file = `${folder && `${folder}/`}.gitattributes`;
      const endings =
        byFolder.get(folder) ?? (statRaw(root, file) ? endingsIn(rawIn(root, file)) : []);
      byFolder.set(folder, endings);
      return endings;
    };
    return (path) => {
      const endings = [this.endings, ...['', ...foldersOf(path)].map(endingsOf)];
      const lowerCase = path.toLowerCase();
      return !endings.some((some) => some.some((ending) => lowerCase.endsWith(ending)));
    };
  }
}

/** How a path has to end for a line of this file to convert it. */
function endingsIn(file: string | Buffer): string[] {
  const lines = textOf(file)?.split('\n');
  return (lines ?? ['* filter']).flatMap((line) => {
    const [, pattern = '', attributes = ''] = /^[ \t\r]*([^ \t\r]+)(.*)/s.exec(line) ?? [];
    if (pattern.startsWith('#') || !CONVERTING.test(attributes)) return [];
    // A macro converts wherever it is used, and a quoted pattern may go on past a space.
    if (/"|\[attr]/.test(pattern)) return [ANY];
    return [/[\w.-]*$/.exec(pattern)?.[0].toLowerCase() ?? ANY];
  });
}

/** Null for what cannot be read at once, such as a named pipe. */
function textOf(path: string | Buffer): string | null {
  let file: number | undefined;
  try {
    file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    const stats = fstatSync(file);
    if (!stats.isFile() || stats.size > MAX_ATTRIBUTES_BYTES) return null;
    return readFileSync(file, 'latin1').replace(/^\xef\xbb\xbf/, '');
  } catch {
    return null;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
