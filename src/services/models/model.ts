import type { Prompt, Reply, Usage } from '../../domain/agent/conversation.js';
import type { Reason } from '../../domain/problem.js';
import type { ModelSettings } from '../../domain/settings/models.js';

export interface Price {
  usdFor(usage: Usage): number;
  /** The most that one token can cost in a request of up to `inputTokens`, however it is cached. */
  worstRates(inputTokens: number): { inputUsd: number; outputUsd: number };
}

export interface CallOptions {
  maxOutputTokens: number;
  /** For one request. Waiting for a busy server does not count. */
  timeoutMs: number;
  signal: AbortSignal;
  /** Hears that the server is busy, once for all the calls that then wait together. */
  onBusy?: (message: string) => void;
  /** Hears when a request leaves, and when it has come back. Only in between can a stop cost anything. */
  onFlight?: (isInFlight: boolean) => void;
}

/** `durationMs` leaves out the waiting. Only `reply` and `lost` can have cost anything. */
export type Completion = { durationMs: number } & (
  | { kind: 'reply'; reply: Reply; usage: Usage | null }
  /** The prompt does not fit the model's window, or holds reasoning that the server no longer takes. */
  | { kind: 'overflow' }
  /** The request went out and no whole answer came, so it may have been billed. */
  | { kind: 'lost'; message: string }
  /** The server turned down this request, and may well take others. */
  | { kind: 'refused'; message: string }
  /** No request will work until a person acts, or the server stayed away for too long. */
  | { kind: 'blocked'; reason: Reason }
);

export interface Model {
  /** As the user gave it. */
  name: string;
  contextTokens: number;
  maxOutputTokens: number;
  /** Its window is a guess, and its server may be one that cuts a long prompt and says nothing. */
  mayCutPrompts?: boolean;
  price: Price;
  /**
   * Costs nothing. It rejects with a Problem if the server is down or the key is bad, and resolves
   * to whether the server lists the model. If not, only a call can tell.
   */
  isListed(signal: AbortSignal): Promise<boolean>;
  /** Rejects only once `signal` is aborted. */
  complete(prompt: Prompt, options: CallOptions): Promise<Completion>;
}

export interface Embedder {
  /** As the user gave it. */
  name: string;
  /** What its provider calls it. Vectors can be compared only with those of the same. */
  id: string;
  usdFor(tokens: number): number;
  /** It tries once, and rejects with a Problem. `tokens` is null if the server does not count. */
  embed(
    texts: readonly string[],
    signal: AbortSignal,
  ): Promise<{ vectors: number[][]; tokens: number | null }>;
}

export type ModelTables = Readonly<Record<string, ModelSettings>>;

/** No method reaches a server. Each rejects with a Problem if the name or the price is unknown. */
export interface Models {
  /** It also rejects if the key is missing. */
  open(name: string, tables: ModelTables): Promise<Model>;
  openEmbedder(name: string, tables: ModelTables): Promise<Embedder>;
  priceOf(name: string, tables: ModelTables): Promise<Price>;
}
