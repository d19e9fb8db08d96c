import { clip } from '../../domain/wording.js';

const MAX_VALUES = 300;
const MAX_DEPTH = 8;
const MAX_ITEMS = 20;
const MAX_KEYS = 40;
const MAX_TEXT_CHARACTERS = 300;
const MAX_TOTAL_CHARACTERS = 12_000;
/** A longer text is not searched for secrets, so none of it is shown. */
const MAX_SEARCHED_CHARACTERS = 100_000;
/** Settings are the same in every snapshot, and hold the variables and addresses of other programs. */
const LEFT_OUT = new Set(['settings', 'config', 'variables', 'env', 'headers']);

/**
 * A copy of `whole` as plain data of bounded size. An instance of a class, such
 * as the scheduler's agenda, is only named.
 */
export function abridged(whole: unknown, redact: (text: string) => string): unknown {
  let [values, characters] = [MAX_VALUES, MAX_TOTAL_CHARACTERS];

  const text = (value: string): string => {
    if (value.length > MAX_SEARCHED_CHARACTERS) return `[${value.length} characters]`;
    // The cut comes second, or it could leave half of a secret.
    const shown = clip(redact(value), MAX_TEXT_CHARACTERS);
    characters -= shown.length;
    return shown;
  };
  const isSpent = (): boolean => values <= 0 || characters <= 0;

  const copy = (value: unknown, depth: number): unknown => {
    values--;
    if (typeof value === 'string') return text(value);
    if (typeof value === 'function') return '[function]';
    if (typeof value === 'bigint') return String(value);
    if (typeof value !== 'object' || value === null) return value;
    if (depth >= MAX_DEPTH) return '…';
    if (Array.isArray(value)) return list(value, depth + 1);
    if (value instanceof Error) return { name: value.name, message: text(value.message) };
    if (value instanceof Map || value instanceof Set)
      return `[${value.constructor.name} of ${value.size}]`;
    const isPlain = [Object.prototype, null].includes(Object.getPrototypeOf(value) as object);
    return isPlain ? table(value, depth + 1) : `[${value.constructor.name}]`;
  };

  const list = (items: readonly unknown[], depth: number): unknown[] => {
    const shown: unknown[] = [];
    while (shown.length < Math.min(items.length, MAX_ITEMS) && !isSpent())
      shown.push(copy(items[shown.length], depth));
    return shown.length < items.length
      ? [...shown, `[${items.length - shown.length} more]`]
      : shown;
  };

  const table = (fields: object, depth: number): object => {
    const [entries, shown] = [Object.entries(fields), [] as [string, unknown][]];
    for (const [key, value] of entries) {
      if (shown.length >= MAX_KEYS || isSpent()) break;
      shown.push([text(key), LEFT_OUT.has(key) ? '[left out]' : copy(value, depth)]);
    }
    if (shown.length < entries.length) shown.push(['…', `${entries.length - shown.length} more`]);
    return Object.fromEntries(shown);
  };

  return copy(whole, 0);
}
