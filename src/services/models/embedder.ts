import type { EmbeddingModel } from 'ai';

import { messageOf, Problem } from '../../domain/problem.js';
import { clip } from '../../domain/wording.js';
import { howToSet, type Server } from './endpoint.js';
import type { Embedder } from './model.js';

type SdkEmbedder = Extract<EmbeddingModel, { specificationVersion: 'v3' }>;

async function sdkEmbedder({ name, provider, model, baseUrl, key }: Server): Promise<SdkEmbedder> {
  if (provider === 'anthropic') {
    const message = `The model "${name}" is in Anthropic's format, which has no embeddings.`;
    throw new Problem('bad_input', message, howToSet(name, { provider: 'openai-compatible' }));
  }
  // OpenAI's own format for embeddings is the one that the others copy.
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  const access = { name: provider, baseURL: baseUrl, ...(key && { apiKey: key }) };
  return createOpenAICompatible(access).embeddingModel(model);
}

export async function embedding(server: Server): Promise<Embedder['embed']> {
  const { name, key } = server;
  const model = await sdkEmbedder(server);
  const problem = (cause: string): Problem =>
    new Problem(
      'unavailable',
      `The embedding model "${name}" failed: ${clip(key ? cause.replaceAll(key, '…') : cause, 300)}`,
      'Check its server, or take memory.embedding_model out of the settings.',
    );
  return async (texts, signal) => {
    const { embeddings: vectors, usage } = await Promise.resolve(
      model.doEmbed({ values: [...texts], abortSignal: signal }),
    ).catch((error: unknown) => {
      throw problem(messageOf(error));
    });
    const size = vectors[0]?.length;
    if (vectors.length !== texts.length || !size || vectors.some(({ length }) => length !== size))
      throw problem('it did not give each text a vector of the same size.');
    return { vectors, tokens: usage?.tokens ?? null };
  };
}
