import pLimit from 'p-limit';

import { chunk, must, unique } from '../../domain/collections.js';
import type { MemoryEntry, MemoryKind, MemoryScope } from '../../domain/memory/entry.js';
import { fused } from '../../domain/memory/recall.js';
import { clip } from '../../domain/wording.js';
import type { MemoryFilter, MemoryProvider, VectorIndex } from '../../services/memory/provider.js';

/** Entries are embedded as searches come, so that no write waits for a model. */
const MAX_EMBEDDED_PER_SEARCH = 256;
const TEXTS_PER_REQUEST = 32;
const MAX_EMBEDDED_CHARS = 2000;
export const EMBEDDING_TIMEOUT_MS = 30_000;

/** An embedding model at work. `embed` resolves to null where the search is to go by words alone. */
export interface Meaning {
  model: string;
  minSimilarity: number;
  embed(texts: string[]): Promise<number[][] | null>;
}

export interface Question {
  kind: MemoryKind;
  text: string;
  limit: number;
  /** Whether what shares words with the text is close enough. */
  accepts?: (entry: MemoryEntry) => boolean;
}

/** The memory of one user in one project. */
export class Memory {
  readonly #inTurn = pLimit(1);

  constructor(
    private readonly provider: MemoryProvider,
    private readonly scope: MemoryScope,
  ) {}

  async list(filter: MemoryFilter): Promise<MemoryEntry[]> {
    const isNone = (filter.ids ?? filter.linksTo)?.length === 0;
    return isNone ? [] : this.provider.list(this.scope, filter);
  }

  async put(entries: readonly MemoryEntry[]): Promise<void> {
    if (entries.length > 0) await this.provider.put(this.scope, entries);
  }

  /** Removes the entries, and the links to them. */
  async forget(ids: readonly string[]): Promise<void> {
    if (ids.length === 0) return;
    await this.provider.remove(this.scope, ids);
    const gone = new Set(ids);
    const linking = await this.list({ linksTo: ids });
    await this.put(
      linking.map((entry) => ({ ...entry, links: entry.links.filter((id) => !gone.has(id)) })),
    );
  }

  /** The facts that these link to, and those that link to them. */
  async linkedWith(entries: readonly MemoryEntry[], limit: number): Promise<MemoryEntry[]> {
    return [
      ...(await this.list({ ids: entries.flatMap(({ links }) => links), limit })),
      ...(await this.list({ linksTo: entries.map(({ id }) => id), limit })),
    ];
  }

  /** The entries for each question, best first: by their words, joined with those by their meaning. */
  async answer(questions: readonly Question[], meaning?: Meaning): Promise<MemoryEntry[][]> {
    const { provider, scope } = this;
    const near =
      meaning && provider.vectors && (await this.#near(provider.vectors, meaning, questions));
    return Promise.all(
      questions.map(async ({ accepts = () => true, ...query }, at) => {
        const byWords = (await provider.search(scope, query)).filter(accepts);
        return fused([byWords, near?.[at] ?? []]).slice(0, query.limit);
      }),
    );
  }

  async #near(
    index: VectorIndex,
    meaning: Meaning,
    questions: readonly Question[],
  ): Promise<MemoryEntry[][]> {
    const { model, minSimilarity } = meaning;
    if ((await this.list({ limit: 1 })).length === 0) return [];
    await this.#inTurn(() => this.#embedLacking(index, meaning));
    const texts = unique(questions.map(({ text }) => text));
    const vectors = await meaning.embed(texts.map((text) => clip(text, MAX_EMBEDDED_CHARS)));
    if (!vectors) return [];
    return Promise.all(
      questions.map(({ kind, text, limit }) => {
        const vector = must(vectors[texts.indexOf(text)]);
        return index.nearest(this.scope, { kind, limit, model, minSimilarity, vector });
      }),
    );
  }

  async #embedLacking(index: VectorIndex, meaning: Meaning): Promise<void> {
    const lacking = await index.lacking(this.scope, meaning.model, MAX_EMBEDDED_PER_SEARCH);
    for (const entries of chunk(lacking, TEXTS_PER_REQUEST)) {
      const vectors = await meaning.embed(entries.map(({ cue }) => clip(cue, MAX_EMBEDDED_CHARS)));
      if (!vectors) return;
      const byId = new Map(entries.map(({ id }, at) => [id, must(vectors[at])]));
      await index.put(this.scope, meaning.model, byId);
    }
  }
}
