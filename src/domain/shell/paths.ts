import { flagOf, isComputed, type Arg, type Command } from './command.js';

const HOME = /^\$(HOME|\{HOME\})(?=\/|$)/;
const URL_SCHEME = /^[a-z][a-z\d+.-]*:\/\//i;
const TAKES_NO_PATH = new Set(['echo', 'printf', 'trap', 'alias', 'export', 'local', 'declare']);
const SEARCHES = new Set(['grep', 'egrep', 'fgrep', 'rg']);
const NO_PATH_OPTIONS = new Set(['text', 'script', 'module', 'split-string', 'without']);

/** `path` as seen from the line's starting folder. `..` stays, since links decide what it means. */
export function pathFrom(directory: string | null, path: string): string {
  const own = path.replace(HOME, '~');
  if (!directory || /^[/~]/.test(own)) return own;
  return directory.endsWith('/') ? directory + own : `${directory}/${own}`;
}

/** The folder that `cd target` leads to, or null if the text does not tell. */
export function directoryAfter(directory: string | null, target: Arg): string | null {
  if (isComputed(target) || target.isGlob || /^[-+]/.test(target.text)) return null;
  const path = pathFrom(directory, target.text);
  if (directory === null && !/^[/~]/.test(path)) return null;
  return path === '.' ? '' : path;
}

/** `path` without the parts that change nothing: `./`, doubled slashes and a final one. */
export function tidy(path: string): string {
  const parts = path.split('/').filter((part) => part !== '' && part !== '.');
  return (path.startsWith('/') ? '/' : '') + parts.join('/') || '.';
}

/** The arguments that may name a file. */
export function pathArguments(command: Command): Arg[] {
  const { program, flags, operands } = command;
  if (TAKES_NO_PATH.has(program)) return [];
  const values = flags.flatMap(({ name, value }) =>
    value && !NO_PATH_OPTIONS.has(name) && name !== 'chdir' ? [value] : [],
  );
  const startsWithPattern =
    SEARCHES.has(program) && !['text', 'file', 'files'].some((name) => flagOf(command, name));
  const pattern = startsWithPattern ? operands[0] : undefined;
  return [...values, ...operands.filter((operand) => operand !== pattern)];
}

/** The paths that one argument may stand for: `if=disk.img` and `@body.json` hold one each. */
export function pathsIn(arg: Arg): string[] {
  const { text } = arg;
  if (text === '' || text === '-' || text.includes('\n')) return [];
  if (isComputed(arg) && /^([<>]\(|([$`][^/]*|\{\})$)/.test(text)) return [];
  if (URL_SCHEME.test(text)) return text.startsWith('file://') ? [text.slice(7)] : [];
  const inner = /^(?:[\w-]+=@?|@)(.+)/.exec(text)?.[1];
  return inner ? [text, inner] : [text];
}
