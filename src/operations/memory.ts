import { z } from 'zod';

import { redactorFor } from '../actors/agent/secrets.js';
import { EMBEDDING_TIMEOUT_MS, Memory, type Meaning } from '../actors/memory/memory.js';
import { LOCAL_USER } from '../domain/access/caller.js';
import { must, unique } from '../domain/collections.js';
import { withoutCredentials } from '../domain/credentials.js';
import { resolveId } from '../domain/ids.js';
import {
  MAX_FACT_CHARS,
  MAX_LINKS,
  MEMORY_KINDS,
  newEntry,
  type MemoryEntry,
  type MemoryKind,
} from '../domain/memory/entry.js';
import { fused, inTurns } from '../domain/memory/recall.js';
import { messageOf, Problem } from '../domain/problem.js';
import { matchTrees } from '../domain/scope.js';
import type { Settings } from '../domain/settings/schema.js';
import { settingsIn, type Context } from './context.js';

const MAX_QUERY_CHARS = 4000;
const MAX_LISTED = 100_000;
const MAX_GLOBS = 20;

/** The memory is that of the repository which the runtime is in. */
export interface MemoryPlace {
  /** A user of this home's server. Default: the home's own. */
  user?: string;
}

export interface MemorySearchOptions extends MemoryPlace {
  kind?: MemoryKind;
  /** Default: 20. */
  limit?: number;
  /** Hears that the embedding model has failed, and that the search went by words alone. */
  onNotice?: (message: string) => void;
}

export interface MemoryAddOptions extends MemoryPlace {
  /** Only leaves with a file that one of these globs matches are shown the fact. */
  paths?: string[];
  /** The ids of facts that are recalled along with it. */
  links?: string[];
}

const line = (most: number): z.ZodString =>
  z.string().max(most, `may have up to ${most} characters`).trim();
const filled = (most: number): z.ZodString => line(most).min(1, 'must not be empty');
const user = filled(200).optional();
const glob = filled(500).refine(
  (text) => !/^~?\/|(^|\/)\.\.(\/|$)/.test(text),
  'must be inside the repository, and relative to its root',
);

const searchSchema = z.object({
  query: line(MAX_QUERY_CHARS),
  kind: z.enum(MEMORY_KINDS).optional(),
  limit: z.int().min(1).max(MAX_LISTED).default(20),
  user,
});
const addSchema = z.object({
  fact: filled(MAX_FACT_CHARS),
  paths: z.array(glob).max(MAX_GLOBS).default([]),
  links: z.array(z.string()).max(MAX_LINKS).default([]),
  user,
});
const forgetSchema = z.object({ ids: z.array(z.string()).min(1).max(MAX_LISTED), user });

/** The entries that match, best first. With no query, the newest. */
export async function search(
  context: Context,
  query = '',
  options: MemorySearchOptions = {},
): Promise<MemoryEntry[]> {
  const { query: text, kind, limit, user } = checked(searchSchema, { ...options, query }, 'search');
  const { memory, root } = await open(context, { user, pin: false });
  if (text === '') return memory.list({ kind, limit });
  const questions = (kind ? [kind] : MEMORY_KINDS).map((kind) => ({ kind, text, limit }));
  const meaning = await meaningOf(context, await settingsIn(context, root), options);
  const byId = /^[\da-f]{4,12}$/.test(text)
    ? await memory.list({ kind, idPrefix: text, limit })
    : [];
  const ranked = inTurns(await memory.answer(questions, meaning));
  const literal = await memory.list({ kind, containing: text, limit });
  return inTurns([[...byId, ...fused([ranked, literal])]]).slice(0, limit);
}

/** Adds a fact. The same text again replaces its paths and links. */
export async function add(
  context: Context,
  fact: string,
  options: MemoryAddOptions = {},
): Promise<MemoryEntry> {
  const { fact: text, paths, links: named, user } = checked(addSchema, { ...options, fact }, 'add');
  matchTrees(paths);
  const { memory, root } = await open(context, { user, pin: true });
  await refuseSecrets(context, root, [text, ...paths].join('\n'));
  const linked = await resolved(memory, named);
  const other = linked.find(({ kind }) => kind !== 'semantic');
  if (other) {
    const message = `${other.id} is ${other.kind}, and only facts can be linked.`;
    throw new Problem('bad_input', message, 'List them: agents memory search --kind semantic');
  }
  const source = { by: 'user', plan_id: null, session_id: null, subplan: null } as const;
  const entry = newEntry(
    { kind: 'semantic', cue: text, text, paths, source },
    context.services.now(),
  );
  entry.links = linked.map(({ id }) => id).filter((id) => id !== entry.id);
  await memory.put([entry]);
  return entry;
}

/** Removes the entries with these ids or prefixes, and resolves to them. If one is unknown, none goes. */
export async function forget(
  context: Context,
  ids: string | readonly string[],
  place: MemoryPlace = {},
): Promise<MemoryEntry[]> {
  const { ids: named, user } = checked(forgetSchema, { ...place, ids: [ids].flat() }, 'forget');
  const { memory } = await open(context, { user, pin: false });
  const entries = await resolved(memory, named);
  await memory.forget(entries.map(({ id }) => id));
  return entries;
}

function checked<Value>(schema: z.ZodType<Value>, input: object, command: string): Value {
  const { data, error } = schema.safeParse(input);
  if (!error) return data;
  const { path, message } = must(error.issues[0]);
  const hint = `See: agents memory ${command} --help`;
  throw new Problem('bad_input', `Bad ${String(path[0])}: ${message}.`, hint);
}

async function open(
  { services, cwd, caller }: Context,
  { user = LOCAL_USER, pin }: MemoryPlace & { pin: boolean },
): Promise<{ memory: Memory; root: string }> {
  const repository = await services.openRepository(cwd);
  const scope = { user: caller?.user ?? user, project: await repository.project({ pin }) };
  return { memory: new Memory(await services.memory(), scope), root: repository.root };
}

async function resolved(memory: Memory, prefixes: readonly string[]): Promise<MemoryEntry[]> {
  const entries = new Map((await memory.list({ ids: prefixes })).map((one) => [one.id, one]));
  for (const prefix of unique(prefixes).filter((one) => !entries.has(one))) {
    const found = await memory.list({ idPrefix: prefix.toLowerCase(), limit: 100 });
    const about = { noun: 'entry of this memory', hint: 'List them: agents memory search' };
    const id = resolveId(
      prefix,
      found.map((one) => one.id),
      about,
    );
    entries.set(id, must(found[0]));
  }
  return [...entries.values()];
}

async function refuseSecrets(context: Context, root: string, text: string): Promise<void> {
  const { services } = context;
  const repository = await services.openRepository(root);
  const redact = await redactorFor(services, repository, await settingsIn(context, root));
  const safe = withoutCredentials(redact(text));
  if (safe === text) return;
  throw new Problem(
    'bad_input',
    `Memory holds no secrets, and this seems to have one: ${safe}`,
    'Say where the secret is kept, such as the name of its variable, and leave out its value.',
  );
}

async function meaningOf(
  { services }: Context,
  { memory, models }: Settings,
  { onNotice }: MemorySearchOptions,
): Promise<Meaning | undefined> {
  if (memory.embedding_model === undefined) return undefined;
  let hasFailed = false;
  const giveUp = (error: unknown): undefined => {
    hasFailed = true;
    onNotice?.(`Memory is searched by words alone. ${messageOf(error)}`);
  };
  const embedder = await services.models.openEmbedder(memory.embedding_model, models).catch(giveUp);
  return (
    embedder && {
      model: embedder.id,
      minSimilarity: memory.min_similarity,
      async embed(texts) {
        const signal = AbortSignal.timeout(EMBEDDING_TIMEOUT_MS);
        return hasFailed
          ? null
          : ((await embedder.embed(texts, signal).catch(giveUp))?.vectors ?? null);
      },
    }
  );
}
