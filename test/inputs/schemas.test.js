import { readdirSync, readFileSync } from 'node:fs';

import Ajv from 'ajv';
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';

import { profileFileSchema } from '#dist/domain/gate/profiles.js';
import { keysOf, layerOf } from '#dist/domain/settings/keys.js';
import { checkCredentials } from '#dist/domain/settings/layers.js';
import { actionSchema, configFileSchema } from '#dist/domain/settings/schema.js';

import { Project } from '../support/project.js';

const ROOT = new URL('../../', import.meta.url);
const read = (path) => readFileSync(new URL(path, ROOT), 'utf8');
const shipped = (kind) => JSON.parse(read(`dist/schemas/${kind}.json`));
const valuesOf = (toml) => JSON.parse(JSON.stringify(parse(toml)));

const ajv = new Ajv({ formats: { uri: URL.canParse }, strictTypes: false });
const KINDS = Object.fromEntries(
  Object.entries({
    config: configFileSchema,
    action: actionSchema,
    profile: profileFileSchema,
  }).map(([kind, schema]) => [kind, { schema, validate: ajv.compile(shipped(kind)) }]),
);

function productAccepts(kind, layer) {
  try {
    KINDS[kind].schema.parse(layer);
    if (kind === 'action') checkCredentials({ source: kind, layer });
    return true;
  } catch {
    return false;
  }
}

test.each(Object.keys(KINDS))('agents schema %s prints what is shipped', async (kind) => {
  expect(await new Project(null).json('schema', kind)).toEqual(shipped(kind));
});

test('every key is described, and defaults are given', () => {
  // Those of a narrower guard are described by their table.
  const isBare = ({ key, schema }) =>
    !schema.description && !/^guards\.by_\w+\.\w+\.|NAME$/.test(key);
  const bare = Object.values(KINDS).flatMap(({ schema }) => keysOf(schema).filter(isBare));
  expect(bare.map(({ key }) => key)).toEqual([]);
  expect(shipped('config').properties.execution.properties.fail_fast).toEqual({
    type: 'boolean',
    default: true,
    description: 'The first failed leaf stops the plan.',
  });
});

test('the files of the docs and of the examples pass', () => {
  const paths = ['docs', 'examples'].flatMap((folder) =>
    readdirSync(new URL(folder, ROOT), { recursive: true }).map((path) => `${folder}/${path}`),
  );
  const blocksOf = (path) =>
    [...read(path).matchAll(/```toml\n(.*?)```/gs)].map(([, toml]) => toml);
  const files = [
    ...paths.filter((path) => path.endsWith('.toml')).map(read),
    ...['README.md', ...paths.filter((path) => path.endsWith('.md'))].flatMap(blocksOf),
  ];
  const layers = files.map(valuesOf).filter((layer) => !layer.tasks);
  expect(layers.length).toBeGreaterThan(15);
  for (const layer of layers) {
    const { validate } = KINDS[['profile', 'action'].find((key) => key in layer) ?? 'config'];
    expect(validate(layer) ? null : validate.errors, JSON.stringify(layer)).toBeNull();
  }
});

/** Each rule that is about more than one key, on both of its sides. */
const ENTRIES = {
  workers: { kind: 'model', run: 'a', model: 'a', agent: 'a', function: 'a', attempts: 2 },
  validations: { name: 'a', run: 'a', function: 'a' },
  invariants: { name: 'a', text: 'a', forbid: 'a', check: 'a', paths: ['a'] },
};
const subsetsOf = (table) =>
  Object.entries(table).reduce(
    (all, [key, value]) => all.flatMap((one) => [one, { ...one, [key]: value }]),
    [{}],
  );

const VALUES = [
  ...[true, -1, 0, 0.5, 1, 6, 5000, 3e6, {}, { stray: 1 }, [], [1], [{}]],
  ...[
    '',
    ' ',
    'a',
    'A_B*',
    '/a',
    '~/a',
    'auto',
    'Auto',
    'vm',
    'http://a.invalid',
    'ftp://a.invalid',
  ],
  ...['file_read', 'read_file', 'mcp__a__*', 'apply', '-----BEGIN'],
].flatMap((value) => (typeof value === 'string' ? [value, [value]] : [value]));

/** Whether these are well formed, only the product can tell. */
const PARSED = ['nats.url', 'invariants.forbid'];
const VALID_ENTRY = { run: 'a', name: 'a', text: 'a', paths: ['a'], tools: ['file_read'] };

/** A layer for each key and value, in which a list's entry has what else it needs. */
function* layersOf(schema) {
  const keys = keysOf(schema);
  for (const { key } of keys.filter(({ key }) => !PARSED.includes(key))) {
    const list = keys.find((one) => one.schema.items && key.startsWith(`${one.key}.`));
    const own = Object.entries(VALID_ENTRY).filter(([name]) => list?.schema.items.properties[name]);
    for (const value of VALUES) {
      const inner = list && layerOf(key.slice(list.key.length + 1), value);
      yield list
        ? layerOf(list.key, [{ ...Object.fromEntries(own), ...inner }])
        : layerOf(key, value);
    }
  }
  for (const [key, entry] of Object.entries(ENTRIES)) {
    for (const one of subsetsOf(entry)) yield { [key]: [one] };
  }
}

test.each(Object.keys(KINDS))('the %s schema accepts just what the product does', (kind) => {
  const { schema, validate } = KINDS[kind];
  // The tables that an action shares with a config file are tried there.
  const isOwn = (layer) => kind !== 'action' || layer.action || layer.vm?.credentials;
  const verdicts = [...layersOf(schema)]
    .filter(isOwn)
    .map((layer) => ({ layer, product: productAccepts(kind, layer), schema: validate(layer) }));
  expect(verdicts.filter(({ product, schema }) => product !== schema)).toEqual([]);
  expect(new Set(verdicts.map(({ product }) => product))).toEqual(new Set([true, false]));
});
