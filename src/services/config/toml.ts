import { parse, stringify, TomlError } from 'smol-toml';

import { messageOf, Problem } from '../../domain/problem.js';
import { isTable } from '../../domain/settings/keys.js';
import type { Layer } from '../../domain/settings/schema.js';
import { readText, writeText } from './text-file.js';

/** An error quotes the lines around it. */
const PASSWORD_IN_URL = /:\/\/\S*@/g;

export async function readToml(path: string): Promise<Layer | null> {
  const text = await readText(path);
  return text === null ? null : parseToml(text, path);
}

export function writeToml(path: string, layer: Layer): Promise<void> {
  return writeText(path, stringify(layer));
}

/** Changes a file's values, and keeps its comments and layout. */
export async function editToml(path: string, edit: (layer: Layer) => Layer): Promise<void> {
  const { patch } = await import('@decimalturn/toml-patch');
  const text = (await readText(path)) ?? '';
  const before = parseToml(text, path);
  const layer = edit(before);
  // The patcher cannot start a list of tables at the top level.
  const lists = Object.entries(layer).filter(
    ([key, value]) => !(key in before) && Array.isArray(value) && value.some(isTable),
  );
  const eol = text.includes('\r\n') ? '\r\n' : '\n';
  const started = lists.map(([key, list]) => stringify({ [key]: list }).replaceAll('\n', eol));
  const whole = [...(text ? [text] : []), ...started].join(eol);
  await writeText(path, patch(whole, layer, { inlineTableStart: 2 }));
}

export function parseToml(text: string, path: string): Layer {
  try {
    // Its tables have no prototype, and a layer is plain JSON.
    return JSON.parse(JSON.stringify(parse(text))) as Layer;
  } catch (error) {
    const where = error instanceof TomlError ? `, line ${error.line}` : '';
    const cause = messageOf(error)
      .replace('Invalid TOML document: ', '')
      .trimEnd()
      .replace(PASSWORD_IN_URL, '://…@');
    throw new Problem('bad_input', `Bad TOML in ${path}${where}: ${cause}`, 'Correct the file.');
  }
}
