import { bytesOf, typicalTokens } from '../../domain/agent/money.js';
import { deadlineOf } from '../../domain/deadline.js';
import { requests } from '../../domain/gate/requests.js';
import type { Amounts } from '../../domain/gate/verdicts.js';
import { messageOf } from '../../domain/problem.js';
import type { Leaf } from '../../domain/work.js';
import type { Embedder } from '../../services/models/model.js';
import type { Hosted } from './hosted.js';
import { EMBEDDING_TIMEOUT_MS, type Meaning } from './memory.js';

/** A plan's embedding model. Its calls draw on the budget, and a plan never waits or stops for one. */
export class PaidMeaning {
  #embedder: Promise<Embedder | undefined> | undefined;

  constructor(private readonly shop: Hosted) {}

  async for(leaf: Leaf | null, signal: AbortSignal): Promise<Meaning | undefined> {
    const { memory, models } = this.shop.settings;
    if (memory.embedding_model === undefined) return undefined;
    const embedder = await (this.#embedder ??= this.shop.services.models
      .openEmbedder(memory.embedding_model, models)
      .catch((error: unknown) => this.#giveUp(error)));
    return (
      embedder && {
        model: embedder.id,
        minSimilarity: memory.min_similarity,
        embed: (texts) => this.#embed(embedder, leaf, texts, signal),
      }
    );
  }

  async #embed(
    embedder: Embedder,
    leaf: Leaf | null,
    texts: string[],
    stop: AbortSignal,
  ): Promise<number[][] | null> {
    const [keeper, redact] = [await this.shop.gatekeeper(), await this.shop.secrets.redactor()];
    const costOf = (tokens: number): Amounts => ({
      llm_tokens: tokens,
      llm_cost_usd: embedder.usdFor(tokens),
    });
    const request = requests.model(leaf, embedder.name, costOf(bytesOf(texts)));
    if (!(await this.#embedder) || !keeper.allows(request)) return null;
    let vectors: number[][] | null = null;
    await keeper.call(request, stop, async (worst) => {
      const { signal, clear } = deadlineOf({ seconds: EMBEDDING_TIMEOUT_MS / 1000, signal: stop });
      try {
        const reply = await embedder.embed(texts.map(redact), signal);
        vectors = reply.vectors;
        return { used: costOf(reply.tokens ?? typicalTokens(bytesOf(texts))), failed: false };
      } catch (error) {
        stop.throwIfAborted();
        if (await this.#embedder) this.#giveUp(error);
        return { used: signal.aborted ? worst : {}, failed: true };
      } finally {
        clear();
      }
    });
    return vectors;
  }

  #giveUp(error: unknown): undefined {
    this.#embedder = Promise.resolve(undefined);
    this.shop.writer.notice(`Memory is searched by words alone. ${messageOf(error)}`);
  }
}
