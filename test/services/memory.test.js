import * as fs from 'node:fs';
import { join } from 'node:path';

import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';

import { newEntry } from '#dist/domain/memory/entry.js';
import { wordsOf } from '#dist/domain/memory/words.js';
import { openNatsCluster } from '#dist/services/cluster/nats-cluster.js';
import { Repository } from '#dist/services/git/repository.js';
import { memoryStore } from '#dist/services/memory/memory-store.js';
import { sdkModels } from '#dist/services/models/sdk-models.js';

import { askAll, FIXES, shareOf } from '../../bench/memory/recall.js';
import { hasNats, startServers } from '../support/cluster.js';
import { modelServer } from '../support/model-server.js';
import { Project, scratchFolder } from '../support/project.js';

const SCOPE = { user: 'ann', project: 'one' };
const SOURCE = { by: 'user', plan_id: null, session_id: null, subplan: null };
const factOf = (text, more, nowMs = 0) =>
  newEntry({ kind: 'semantic', cue: text, text, source: SOURCE, ...more }, nowMs);
const textsOf = (entries) => entries.map(({ text }) => text);

function storeIn(home, cluster = null) {
  const store = memoryStore(home, () => Promise.resolve(cluster));
  onTestFinished(store.close);
  return store;
}

async function shared() {
  const [[{ url }], home] = [await startServers(), scratchFolder()];
  const cluster = await openNatsCluster({ servers: [url], lease_seconds: 30 }, () => null, home);
  onTestFinished(() => cluster.close());
  return storeIn(home, cluster).open();
}
const embedded = () => storeIn(scratchFolder()).open();
const searchIn = async (memory, text, limit = 5) =>
  textsOf(await memory.search(SCOPE, { kind: 'semantic', text, limit }));

describe.each([['SQLite', embedded], ...(hasNats ? [['NATS', shared]] : [])])(
  'memory on %s',
  (_, open) => {
    test('stores, finds and removes, within its scope and kind', async () => {
      const memory = await open();
      const [tabs, tests] = [factOf('Indent with tabs', {}, 1), factOf('Tests run in UTC', {}, 2)];
      const linking = factOf('Tabs are tested', { links: [tabs.id] }, 3);
      await memory.put(SCOPE, [tabs, tests, linking, factOf('tabs', { kind: 'episodic' })]);
      const strangers = [
        { ...SCOPE, user: 'bob' },
        { ...SCOPE, project: 'two' },
      ];
      for (const scope of strangers) {
        await memory.remove(scope, [tabs.id]);
        expect(await memory.list(scope, { linksTo: [tabs.id] })).toEqual([]);
        await memory.put(scope, [factOf('Their tabs')]);
      }

      expect(await searchIn(memory, 'testing the tab')).toEqual([
        linking.text,
        expect.any(String),
        expect.any(String),
      ]);
      const filters = [
        [{ kind: 'semantic', limit: 2 }, [linking, tests]],
        [{ by: 'agent' }, []],
        [{ ids: [tabs.id, tests.id] }, [tests, tabs]],
        [{ idPrefix: tests.id.slice(0, 8) }, [tests]],
        [{ linksTo: [tabs.id] }, [linking]],
        [{ containing: 'n utc' }, [tests]],
        [{ containing: '%' }, []],
        [{ kind: 'semantic', updatedBeforeMs: 2 }, [tabs]],
      ];
      for (const [filter, entries] of filters)
        expect(await memory.list(SCOPE, filter)).toEqual(entries);

      await memory.put(SCOPE, [{ ...linking, cue: 'Spaces', links: [] }]);
      await memory.remove(SCOPE, [tests.id]);
      expect(await searchIn(memory, 'testing the tab')).toEqual([tabs.text]);
      expect(await memory.list(SCOPE, { linksTo: [tabs.id] })).toEqual([]);
    });

    test('compares only vectors of one model and size, and keeps one while its cue stays', async () => {
      const memory = await open();
      const { vectors } = memory;
      const entries = ['same', 'near', 'far', 'zero', 'short'].map((text) => factOf(text));
      await memory.put(SCOPE, entries);
      expect(await vectors.lacking(SCOPE, 'm', 2)).toEqual(entries.slice(3).reverse());
      const values = [[2, 0], [3, 1], [0, 1], [0, 0], [1]];
      await vectors.put(SCOPE, 'm', new Map(entries.map(({ id }, at) => [id, values[at]])));
      const query = { kind: 'semantic', model: 'm', vector: [1, 0], minSimilarity: 0.5, limit: 2 };
      expect(textsOf(await vectors.nearest(SCOPE, query))).toEqual(['same', 'near']);
      expect(await vectors.nearest(SCOPE, { ...query, model: 'other' })).toEqual([]);
      expect(await vectors.nearest({ ...SCOPE, user: 'bob' }, query)).toEqual([]);

      await memory.put(SCOPE, [
        { ...entries[0], text: 'kept' },
        { ...entries[1], cue: 'other' },
      ]);
      expect(textsOf(await vectors.lacking(SCOPE, 'm', 9))).toEqual(['near']);
      expect(textsOf(await vectors.nearest(SCOPE, query))).toEqual(['kept']);
    });
  },
);

test('after any puts and removals, any text finds just the entries that share a word with it', async () => {
  const memory = await embedded();
  const syntax = [
    '"',
    '*',
    'AND',
    'NEAR(',
    'a:b',
    '-x',
    '^',
    '{',
    '\0',
    "'",
    'élan',
    '日本語',
    '12',
  ];
  const text = fc
    .array(fc.oneof(fc.constantFrom(...syntax), fc.string({ unit: 'binary', maxLength: 3 })), {
      maxLength: 4,
    })
    .map((words) => words.join(' '));
  const kept = new Map();
  const holds = async (added, removed, query) => {
    const entries = added.map((one) => factOf(one));
    await memory.put(SCOPE, entries);
    for (const entry of entries) kept.set(entry.id, entry.text);
    const gone = [...kept.keys()].slice(0, removed);
    await memory.remove(SCOPE, gone);
    for (const id of gone) kept.delete(id);
    const wanted = [...kept.values()].filter((one) =>
      wordsOf(one).some((word) => wordsOf(query).includes(word)),
    );
    expect((await searchIn(memory, query, 1000)).sort()).toEqual(wanted.sort());
  };
  await fc.assert(fc.asyncProperty(fc.array(text, { maxLength: 4 }), fc.nat(3), text, holds), {
    seed: 1,
    numRuns: 60,
  });
});

test('words that are in too many entries to score still find the best of them', async () => {
  const memory = await embedded();
  const crowd = Array.from({ length: 1400 }, (_, n) =>
    factOf(`cannot find ${n % 2 ? 'name' : 'module'} x`, { text: `${n}` }),
  );
  await memory.put(SCOPE, [factOf('cannot find name x legacy'), ...crowd]);
  expect(await searchIn(memory, 'cannot find name x legacy', 2)).toEqual([
    'cannot find name x legacy',
    '1399',
  ]);
  expect(await searchIn(memory, 'cannot find module x', 1)).toEqual(['1398']);
});

test('a process that has searched can write after another has rebuilt the index', async () => {
  const home = scratchFolder();
  const [one, other] = [await storeIn(home).open(), await storeIn(home).open()];
  await other.put(SCOPE, [factOf('first lesson')]);
  expect(await searchIn(one, 'first')).toEqual(['first lesson']);
  // FTS5 merges its segments when it has 16, which deletes the one that the search has seen.
  for (let n = 0; n < 15; n++) await other.put(SCOPE, [factOf(`lesson ${n}`)]);
  await one.put(SCOPE, [factOf('last word')]);
  expect(await searchIn(other, 'last')).toEqual(['last word']);
});

test('what is forgotten leaves the file', async () => {
  const home = scratchFolder();
  const store = storeIn(home);
  const [memory, entry] = [await store.open(), factOf('zanzibar')];
  await memory.put(SCOPE, [entry, factOf('kept')]);
  await memory.remove(SCOPE, [entry.id]);
  await store.close();
  const bytes = fs
    .readdirSync(home)
    .map((name) => fs.readFileSync(join(home, name), 'latin1'))
    .join();
  expect([bytes.includes('kept'), bytes.includes('zanzibar')]).toEqual([true, false]);
});

test('on real errors, a fix for the same mistake is nearly always among the first five', async () => {
  const memory = await embedded();
  await memory.put(SCOPE, FIXES);
  const outcomes = await askAll(memory, SCOPE);
  expect(shareOf(outcomes, ({ rank }) => rank <= 5)).toBeGreaterThan(0.95);
  expect(shareOf(outcomes, ({ shown }) => shown === 'wrong')).toBeLessThan(0.06);
});

test('a project is the same in its clones, and once pinned, also after a move or a new remote', async () => {
  const project = new Project();
  const at = async (folder, pin = false) =>
    (await Repository.open(folder, project.env)).project({ pin });
  const own = await at(project.root);
  const [clone, moved] = ['clone', 'moved'].map((name) => join(project.scratch, name));
  project.git('clone', '--quiet', '.', clone);
  expect(await at(clone)).toBe(own);

  const withOrigin = (url) => (
    project.git('-C', clone, 'config', 'remote.origin.url', url),
    at(clone)
  );
  const remote = await withOrigin('git@example.invalid:Team/app.git');
  expect(await withOrigin('https://ann:secret@example.invalid/team/app/')).toBe(remote);
  expect(await withOrigin('ssh://git@example.invalid:22/team/app.git')).toBe(remote);
  expect([own, remote]).not.toContain(await withOrigin('https://example.invalid/team/other'));

  await at(project.root, true);
  project.git('remote', 'add', 'origin', 'git@example.invalid:team/app.git');
  fs.renameSync(project.root, moved);
  expect(await at(moved)).toBe(own);
});

test('an embedding model needs a format that has them, and vectors of one size', async () => {
  const server = await modelServer(() => ({}), { embed: (text) => Array(text.length).fill(1) });
  const open = (provider) =>
    sdkModels(server.env).openEmbedder('e', { e: server.settings(provider) });
  await expect(open('anthropic')).rejects.toThrow(/has no embeddings/);
  const { embed, usdFor } = await open('openai');
  const { signal } = new AbortController();
  expect(await embed(['ab', 'cd'], signal)).toEqual({
    vectors: [
      [1, 1],
      [1, 1],
    ],
    tokens: 1,
  });
  await expect(embed(['a', 'bc'], signal)).rejects.toThrow(/vector of the same size/);
  expect(usdFor(1e6)).toBeCloseTo(1);
  const listed = await sdkModels({ OPENAI_API_KEY: 'key' }).openEmbedder(
    'openai/text-embedding-3-small',
    {},
  );
  expect(listed.usdFor(1e6)).toBeGreaterThan(0);
});
