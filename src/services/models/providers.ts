import type { LanguageModel } from 'ai';

import type { Prompt } from '../../domain/agent/conversation.js';
import { digestOf } from '../../domain/digest.js';
import { chatDialect } from './chat-dialect.js';
import type { Server } from './endpoint.js';

// The SDK's interface to a provider, below its loop: it runs no tool, retries nothing and prints nothing.
export type SdkModel = Extract<LanguageModel, { specificationVersion: 'v3' }>;
export type SdkRequest = Parameters<SdkModel['doGenerate']>[0];
export type SdkResult = Pick<
  Awaited<ReturnType<SdkModel['doGenerate']>>,
  'content' | 'finishReason' | 'usage'
>;
export type SdkOptions = NonNullable<SdkRequest['providerOptions']>;

/** What a server has been found to want, from the requests that it turned down. */
export interface Quirks {
  cannotStream?: boolean;
  wantsCompletionTokens?: boolean;
}

export type Connect = (send: typeof fetch, quirks: Quirks) => SdkModel;

/** The address and the key are always given, or the SDK would look in `process.env`. */
export async function connector({ provider, model, baseUrl, key }: Server): Promise<Connect> {
  const access = { baseURL: baseUrl, ...(key && { apiKey: key }) };
  if (provider === 'anthropic') {
    const { createAnthropic } = await import('@ai-sdk/anthropic');
    return (fetch) => createAnthropic({ ...access, fetch })(model);
  }
  if (provider === 'openai') {
    const { createOpenAI } = await import('@ai-sdk/openai');
    return (fetch) => createOpenAI({ ...access, fetch }).responses(model);
  }
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  const dialect = chatDialect();
  return (fetch, quirks) =>
    createOpenAICompatible({
      ...access,
      fetch,
      // It files Gemini's thought signatures under this name, and sends back only those under "google".
      name: 'google',
      includeUsage: true,
      ...dialect(quirks),
    })(model);
}

/** Each provider reads only its own. */
export function optionsFor({ stable }: Prompt): SdkOptions {
  return {
    // Eager streaming leaves arguments unchecked, and gateways reject its field.
    anthropic: { toolStreaming: false },
    openai: {
      store: false,
      promptCacheKey: digestOf(stable, 32),
    },
  };
}
