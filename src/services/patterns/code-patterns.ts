import { posix } from 'node:path';

import { messageOf, Problem } from '../../domain/problem.js';

/** The languages that ast-grep has built in. Packs for the others would weigh 62 MB. */
const LANGUAGES = new Map(
  Object.entries({
    JavaScript: ['.js', '.jsx', '.mjs', '.cjs'],
    TypeScript: ['.ts', '.mts', '.cts'],
    Tsx: ['.tsx'],
    Css: ['.css'],
    Html: ['.html', '.htm'],
  }).flatMap(([language, extensions]) => extensions.map((extension) => [extension, language])),
);

/** The first and last line of each match, from 1. Null for a file in another language. */
export async function matchCode(
  pattern: string,
  { path, text }: { path: string; text: string },
): Promise<[first: number, last: number][] | null> {
  const language = LANGUAGES.get(posix.extname(path).toLowerCase());
  if (language === undefined) return null;
  const { parse } = await import('@ast-grep/napi');
  try {
    const ranges = parse(language, text)
      .root()
      .findAll(pattern)
      .map((node) => node.range());
    return ranges.map(({ start, end }) => [start.line + 1, end.line + 1]);
  } catch (error) {
    const message = `\`${pattern}\` is no ast-grep pattern for ${language}: ${messageOf(error)}`;
    throw new Problem(
      'bad_input',
      message,
      'Correct forbid_code, or limit its invariant with paths.',
    );
  }
}
