import picomatch from 'picomatch';

/** Git's patterns know no braces, groups or negation inside. */
const AS_GIT = { dot: true, nobrace: true, noextglob: true, nonegate: true, posix: true };

interface Rule {
  /** The folder that it holds in, with its slash, or ''. */
  prefix: string;
  pattern: RegExp;
  /** It is matched against the last name alone. */
  isName: boolean;
  isForFolders: boolean;
  ignores: boolean;
}

/**
 * The patterns of `.gitignore` files (see `man gitignore`). Git itself cannot be asked: outside the
 * sandbox it would obey a `.git` that commands can write to.
 */
export class IgnoreRules {
  constructor(private readonly rules: readonly Rule[] = []) {}

  /** With the lines of a file in the folder `prefix`, which outrank those so far. */
  with(prefix: string, lines: readonly string[]): IgnoreRules {
    return new IgnoreRules([...this.rules, ...lines.flatMap((line) => ruleOf(prefix, line))]);
  }

  ignores(path: string, isFolder: boolean): boolean {
    const name = path.slice(path.lastIndexOf('/') + 1);
    const rule = this.rules.findLast(
      ({ prefix, pattern, isName, isForFolders }) =>
        (isFolder || !isForFolders) && pattern.test(isName ? name : path.slice(prefix.length)),
    );
    return rule?.ignores ?? false;
  }
}

function ruleOf(prefix: string, line: string): Rule[] {
  const text = line.endsWith('\\ ') ? line : line.trimEnd();
  const body = text.replace(/^!|\/$/g, '');
  const glob = body
    .replace(/^\//, '')
    .replace(/\\.|[()|"]/g, (found) => (found.length > 1 ? found : `\\${found}`))
    // To picomatch, `a/**` also matches `a` itself.
    .replace(/\/\*\*$/, '/**/*');
  if (glob === '' || text.startsWith('#')) return [];
  const pattern = picomatch.makeRe(glob, AS_GIT);
  const [isName, isForFolders] = [!body.includes('/'), text.endsWith('/')];
  return [{ prefix, pattern, isName, isForFolders, ignores: !text.startsWith('!') }];
}
