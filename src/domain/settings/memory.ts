import { z } from 'zod';

import { table, text } from './fields.js';

export const memorySchema = table({
  enabled: z.boolean().default(true).describe('Plans recall from memory, and add to it.'),
  max_tokens: z
    .int()
    .min(0)
    .max(32_000)
    .default(1500)
    .describe('The most that one recall adds to a prompt.'),
  keep_days: z
    .int()
    .min(0)
    .max(36_500)
    .default(90)
    .describe('How long fixes and procedures outlast their session. Facts do not expire.'),
  embedding_model: text
    .optional()
    .describe('A model that lets memory be searched by meaning, and not only by words.'),
  min_similarity: z
    .number()
    .min(0)
    .max(1)
    .default(0.6)
    .describe('The cosine from which two of that model’s embeddings are a match.'),
});
