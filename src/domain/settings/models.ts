import { z } from 'zod';

import { named, seconds, text, url, variableName } from './fields.js';

/** A model that needs no table. Its provider knows it in this spelling alone. */
export const HOSTED_NAME = /^(anthropic|openai)\/(.+)$/;

const price = z.number().min(0).optional();

// No key is required, since a level may set one key of a table that a wider level completes.
const modelSchema = z.strictObject({
  provider: z
    .enum(['anthropic', 'openai', 'openai-compatible'])
    .optional()
    .describe('The wire format. Ollama, llama.cpp and vLLM are `openai-compatible`.'),
  model: text.optional().describe('What the provider calls it. Without one, NAME.'),
  base_url: url.optional().describe('The address of the API, such as `http://127.0.0.1:11434/v1`.'),
  api_key_env: variableName.optional().describe('The variable that holds the key.'),
  usd_per_million_input_tokens: price.describe('Needed unless its price is on the built-in list.'),
  usd_per_million_output_tokens: price.describe('The same, for output.'),
  usd_per_million_cache_read_tokens: price.describe('Without one, the price of input.'),
  usd_per_million_cache_write_tokens: price.describe('Without one, the price of input.'),
  context_tokens: z.int().min(4096).optional().describe('The window that the server gives it.'),
  max_output_tokens: z.int().min(256).optional().describe('The longest reply.'),
  retry_seconds: seconds.optional().describe('How long a busy server is waited for.'),
});
export type ModelSettings = z.infer<typeof modelSchema>;

export const modelsSchema = named(modelSchema);
