import { unescape } from 'node:querystring';

import type { Intent } from '../../domain/agent/traits.js';
import { unique } from '../../domain/collections.js';
import { shellWord } from '../../domain/wording.js';

/** The last word of an argument's name, such as `path` in `repo_path` or `outputPath`. */
const PATH_NAME =
  /(^|[_-])((file_?)?paths?|files?|file_?names?|dirs?|director(y|ies)|folders?|cwd|source|src|destination|dest)$/i;
const FILE_URL = /^file:(\/\/[^/]*)?/i;

/** What the arguments plainly name, for the denylist. Only the server knows what it will write. */
export function intentOf(input: Record<string, unknown>): Intent {
  const paths = Object.entries(input).flatMap(([name, value]) => {
    const isPath = PATH_NAME.test(name.replace(/(?<=[a-z])(?=[A-Z])/g, '_'));
    return textsIn(value).flatMap((text) => {
      if (FILE_URL.test(text)) return unescape(text.replace(FILE_URL, ''));
      return isPath ? text : [];
    });
  });
  const { command, args } = input;
  const start = typeof command === 'string' ? [command] : textsIn(command).map(shellWord);
  return {
    ...(start.length > 0 && { command: [...start, ...textsIn(args).map(shellWord)].join(' ') }),
    paths: unique(paths.filter((path) => path !== '' && !path.includes('\0'))),
    writes: [],
  };
}

function textsIn(value: unknown): string[] {
  return [value].flat().filter((item) => typeof item === 'string');
}
