import { parse } from 'smol-toml';

import { Problem } from '../problem.js';
import { keysOf, layerOf, nearestKey, type SettingKey } from './keys.js';
import { configFileSchema, type Layer } from './schema.js';

export function findKey(key: string): SettingKey {
  const found = keysOf(configFileSchema, layerOf(key, {})).find(
    (setting) => setting.key === key.replaceAll('"', '') && !setting.inList,
  );
  if (found) return found;
  const nearest = nearestKey(key, configFileSchema);
  const hint =
    nearest === key
      ? 'That key belongs to one entry of a list. Set the whole list, or edit the file.'
      : `The nearest valid key is "${nearest}".`;
  throw new Problem('bad_input', `Unknown key "${key}".`, hint);
}

/** The layer for a key and a value as typed. Text needs no quotes, and a list of one no brackets. */
export function parseAssignment(key: string, text: string): Layer {
  const { type } = findKey(key).schema;
  const value = tomlValue(text);
  if (type === 'string') return layerOf(key, typeof value === 'string' ? value : text);
  if (type === 'array' && !Array.isArray(value)) {
    if (text.startsWith('[') && text.endsWith(']')) {
      const hint = `Write a list as in TOML, with quotes inside: '["a", "b"]'`;
      throw new Problem('bad_input', `Bad list for "${key}": ${text}`, hint);
    }
    return layerOf(key, [typeof value === 'string' ? value : text]);
  }
  return layerOf(key, value ?? text);
}

function tomlValue(text: string): unknown {
  try {
    return structuredClone(parse(`value = ${text}`).value);
  } catch {
    return undefined;
  }
}
