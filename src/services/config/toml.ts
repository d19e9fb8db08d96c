import { isDeepStrictEqual } from 'node:util';

import { parse, stringify, TomlError } from 'smol-toml';

import { messageOf, Problem } from '../../domain/problem.js';
import { isTable } from '../../domain/settings/keys.js';
import type { Layer } from '../../domain/settings/schema.js';
import { clip } from '../../domain/wording.js';
import { plainText, readAsSaved, readText, savedLike, writeText } from './text-file.js';

/** An error quotes the lines around it. */
const PASSWORD_IN_URL = /:\/\/\S*@/g;
const MAX_QUOTED_LINE_CHARS = 200;

export async function readToml(path: string): Promise<Layer | null> {
  const text = await readText(path);
  return text === null ? null : parseToml(text, path);
}

export function writeToml(path: string, layer: Layer): Promise<void> {
  return writeText(path, stringify(layer));
}

/** Changes a file's values, and keeps its comments, layout, line ends and BOM. */
export async function editToml(path: string, edit: (layer: Layer) => Layer): Promise<void> {
  const saved = (await readAsSaved(path)) ?? '';
  const text = plainText(saved);
  const before = parseToml(text, path);
  const layer = edit(before);
  const edited = shortened(text, layer) ?? (await patched(text, before, layer).catch(() => null));
  if (edited !== null) return writeText(path, savedLike(saved, edited));
  const message = `Cannot edit ${path} and keep the rest of it whole.`;
  throw new Problem('bad_input', message, 'It is as it was. Make the change in an editor.');
}

/** An entry of a `[[list]]`, from the comments right above it to its last value. */
const LIST_ENTRY = /^\n?(?:#.*\n)*\[\[(\w+)\]\].*(?:(?:\n[ \t]*(?:#.*)?)*\n[ \t]*[^\s#[].*)*\n?/gm;

/**
 * Null unless `layer` is the text less some entries of its lists. With such an entry, the patcher
 * would drop all the comments up to the next table.
 */
function shortened(text: string, layer: Layer): string | null {
  try {
    const rest = text.replace(LIST_ENTRY, (entry, key: string) => {
      const [own] = valuesOf(entry)[key] as unknown[];
      return [layer[key]].flat().some((one) => isDeepStrictEqual(one, own)) ? entry : '';
    });
    return isDeepStrictEqual(valuesOf(rest), layer) ? rest : null;
  } catch {
    return null;
  }
}

/** Null if the patcher's text would not read back as `layer`. */
async function patched(text: string, before: Layer, layer: Layer): Promise<string | null> {
  const { patch } = await import('@decimalturn/toml-patch');
  // The patcher cannot start a list of tables at the top level.
  const lists = Object.entries(layer).filter(
    ([key, value]) => !(key in before) && Array.isArray(value) && value.some(isTable),
  );
  const started = lists.map(([key, list]) => stringify({ [key]: list }));
  const whole = [...(text ? [text] : []), ...started].join('\n');
  const edited = patch(whole, layer, { inlineTableStart: 2 });
  return isDeepStrictEqual(valuesOf(edited), layer) ? edited : null;
}

/** The parser's tables have no prototype, and a layer is plain JSON. */
const valuesOf = (text: string): Layer => JSON.parse(JSON.stringify(parse(text))) as Layer;

export function parseToml(text: string, path: string): Layer {
  try {
    return valuesOf(text);
  } catch (error) {
    const line = error instanceof TomlError ? error.line : undefined;
    const cause = messageOf(error)
      .replace('Invalid TOML document: ', '')
      .trimEnd()
      .replace(PASSWORD_IN_URL, '://…@')
      .replace(/.+/g, (quoted) => clip(quoted, MAX_QUOTED_LINE_CHARS));
    const message = `Bad TOML in ${path}${line ? `, line ${line}` : ''}: ${cause}`;
    throw new Problem('bad_input', message, hintFor(text.split('\n')[(line ?? 0) - 1] ?? ''));
  }
}

/** What word processors, web pages and Windows put into a line, and the eye passes over. */
function hintFor(line: string): string {
  const bare = line.replace(/"[^"]*"|'[^']*'|#.*/g, '');
  const [stranger] = /\P{ASCII}/u.exec(bare) ?? [];
  if (stranger !== undefined) {
    const code = stranger.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0');
    return `The line has "${stranger}" (U+${code}) outside quotes. TOML takes only ASCII there, and straight quotes.`;
  }
  return /"[^"]*\\/.test(line)
    ? "In double quotes a backslash starts an escape. Use 'single quotes', and / in paths."
    : 'Correct the file.';
}
