import { isNamed, keysOf } from '#dist/domain/settings/keys.js';
import { natsSchema } from '#dist/domain/settings/nats.js';
import { actionSchema } from '#dist/domain/settings/schema.js';

import { page, table } from './markdown.js';

function row({ key, schema }) {
  const type =
    schema.enum?.map((value) => `\`"${value}"\``).join(', ') ??
    (schema.type === 'array' ? 'list' : schema.type);
  const range = schema.maximum < Number.MAX_SAFE_INTEGER ? ` up to ${schema.maximum}` : '';
  const fallback = 'default' in schema ? `\`${JSON.stringify(schema.default)}\`` : '';
  return [`\`${key.split('.').at(-1)}\``, type + range, fallback, schema.description];
}

const parentOf = (key) => key.split('.').slice(0, -1).join('.');
const isTable = ({ properties }) => properties !== undefined;
const isList = ({ items }) => items !== undefined && isTable(items);
/** These repeat the tables of `[guards]`. */
const isNarrow = (key) => key.startsWith('guards.by_');

export function settingsReference() {
  const keys = keysOf(actionSchema.extend({ nats: natsSchema }));
  const rowsOf = (name) =>
    keys.filter(
      ({ key, schema }) => parentOf(key) === name && !isTable(schema) && !isNamed(schema),
    );
  const sections = keys
    .filter(({ key, schema }) => (isTable(schema) || isList(schema)) && !isNarrow(key))
    .filter(({ key }) => rowsOf(key).length > 0)
    .flatMap(({ key: name, schema }) => [
      isList(schema) ? `## \`[[${name}]]\`` : `## \`[${name}]\``,
      table(['key', 'type', 'default', 'meaning'], rowsOf(name).map(row)),
    ]);
  return page(
    '# Settings',
    'Where settings live, and which level wins, is in [Configuration](configuration.md).',
    sections,
  );
}
