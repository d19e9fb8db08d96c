import { posix } from 'node:path';

import { Problem } from '../problem.js';
import { listSome } from '../wording.js';

const ESCAPES: Record<string, string> = {
  a: '\x07',
  b: '\b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
};

/** The committed files that `scope.select` printed in the folder `root`, and its other lines. */
export function listedFiles<File extends { path: string }>(
  listing: string,
  root: string,
  tracked: readonly File[],
): { files: File[]; strangers: string[] } {
  const committed = new Set(tracked.map(({ path }) => path));
  const lines = listing
    .split(listing.includes('\0') ? '\0' : /\r?\n/)
    .filter((line) => line.trim());
  const paths = new Set(
    lines.map((line) =>
      committed.has(line) ? line : posix.relative(root, posix.resolve(root, unquote(line))),
    ),
  );
  const files = tracked.filter(({ path }) => paths.has(path));
  const strangers = [...paths].filter((path) => !committed.has(path)).map((path) => `"${path}"`);
  if (files.length > 0) return { files, strangers };
  throw new Problem(
    'bad_input',
    strangers.length === 0
      ? 'The --select command printed no file.'
      : `The --select command printed no committed file, only ${listSome(strangers, 3)}.`,
    'It runs at the top of the last commit, and has to print one path on each line, as `git grep -l` does.',
  );
}

/** Git prints an unusual name in quotes, with its bytes escaped. */
function unquote(line: string): string {
  if (!/^".*"$/.test(line)) return line;
  const bytes = Buffer.from(line.slice(1, -1))
    .toString('latin1')
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(parseInt(code, 8)) : (ESCAPES[code] ?? code),
    );
  return Buffer.from(bytes, 'latin1').toString();
}
