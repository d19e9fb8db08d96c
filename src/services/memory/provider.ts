import type {
  MemoryEntry,
  MemoryKind,
  MemoryScope,
  MemorySource,
} from '../../domain/memory/entry.js';

/** An entry has to meet all that is given. */
export interface MemoryFilter {
  kind?: MemoryKind;
  by?: MemorySource['by'];
  ids?: readonly string[];
  idPrefix?: string;
  /** It links to one of these. */
  linksTo?: readonly string[];
  /** Its cue or its text holds this, in any case of ASCII. */
  containing?: string;
  updatedBeforeMs?: number;
  limit?: number;
}

export interface MemoryQuery {
  kind: MemoryKind;
  /** Plain text, in which nothing is an operator. */
  text: string;
  limit: number;
}

export interface VectorQuery extends Omit<MemoryQuery, 'text'> {
  model: string;
  vector: readonly number[];
  minSimilarity: number;
}

/** The embeddings of the entries' cues. An entry has one at most, which goes with it. */
export interface VectorIndex {
  /** Entries that have none of this model, newest first. */
  lacking(scope: MemoryScope, model: string, limit: number): Promise<MemoryEntry[]>;
  /** `vectors` are by the id of their entry. */
  put(
    scope: MemoryScope,
    model: string,
    vectors: ReadonlyMap<string, readonly number[]>,
  ): Promise<void>;
  /** Closest first, by cosine. */
  nearest(scope: MemoryScope, query: VectorQuery): Promise<MemoryEntry[]>;
}

/** Where memory is kept. It stores and finds, and decides nothing. No method sees past its scope. */
export interface MemoryProvider {
  /** An entry replaces the one with its id. */
  put(scope: MemoryScope, entries: readonly MemoryEntry[]): Promise<void>;
  remove(scope: MemoryScope, ids: readonly string[]): Promise<void>;
  /** Newest first. */
  list(scope: MemoryScope, filter: MemoryFilter): Promise<MemoryEntry[]>;
  /** The entries whose cue shares words with the text, best first. */
  search(scope: MemoryScope, query: MemoryQuery): Promise<MemoryEntry[]>;
  /** Without one, no embedding model is used. */
  vectors?: VectorIndex;
}
