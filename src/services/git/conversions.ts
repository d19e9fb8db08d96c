import { join } from 'node:path';

import { rawIn, statRaw } from '../machine/raw-paths.js';
import { readSmallFile } from '../machine/small-file.js';
import { configEntries, gitPath, readIfThere, usersFile } from './config.js';
import { foldersOf } from './deltas.js';
import type { Git } from './git.js';

/** The attributes under which a file with no CR in it may be stored as other bytes than it has. */
const CONVERTING = /filter|ident|working-tree-encoding|eol=crlf/;
const HARMLESS = /^core\.(autocrlf (false|input)|eol (lf|native)|filemode true)$/i;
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
    const [settings, own, local, programs] = await Promise.all([
      configEntries(git, /^(core\.(autocrlf|eol|filemode)|attr\.tree)$/),
      usersFile(git, 'attributes'),
      gitPath(git, 'info/attributes'),
      git.text(['--exec-path']),
    ]);
    if (git.env.GIT_ATTR_SOURCE || !settings.every((entry) => HARMLESS.test(entry.join(' '))))
      return new Conversions([ANY]);
    const system = ['/etc/gitattributes', join(programs, '../../etc/gitattributes')];
    const texts = [own, local, ...system].map(readIfThere);
    return new Conversions(texts.flatMap(endingsIn));
  }

  /** A test for raw paths of the tree in `root`. It holds until a `.gitattributes` there changes. */
  plainIn(root: string): (path: string) => boolean {
    const byFolder = new Map<string, readonly string[]>();
    const endingsOf = (folder: string): readonly string[] => {
      const file = `${folder && `${folder}/`}.gitattributes`;
      const endings =
        byFolder.get(folder) ?? (statRaw(root, file) ? endingsInFile(rawIn(root, file)) : []);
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

function endingsInFile(path: string | Buffer): string[] {
  const file = readSmallFile(path, MAX_ATTRIBUTES_BYTES);
  return file ? endingsIn(file.content.toString()) : [ANY];
}

/** How a path has to end for one of these lines to convert it. */
function endingsIn(text: string): string[] {
  return text
    .replace(/^\uFEFF/, '')
    .split('\n')
    .flatMap((line) => {
      const [, pattern = '', attributes = ''] = /^[ \t\r]*([^ \t\r]+)(.*)/s.exec(line) ?? [];
      if (pattern.startsWith('#') || !CONVERTING.test(attributes)) return [];
      // A macro converts wherever it is used, and a quoted pattern may go on past a space.
      if (/"|\[attr]/.test(pattern)) return [ANY];
      return [/[\w.-]*$/.exec(pattern)?.[0].toLowerCase() ?? ANY];
    });
}
