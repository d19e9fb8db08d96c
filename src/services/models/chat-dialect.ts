import type { OpenAICompatibleProviderSettings } from '@ai-sdk/openai-compatible';

type Fields = Record<string, unknown>;

/** A response or a piece of one, as the SDK has checked it. */
interface Answer {
  choices?: { message?: Fields | null; delta?: Fields | null }[];
}

/**
 * Words a request of Chat Completions as this server wants it. Reasoning goes back under the name
 * that it came by: the SDK always says `reasoning_content`, which Ollama drops and Groq rejects.
 */
export function chatDialect(): (quirks: {
  wantsCompletionTokens?: boolean;
}) => Pick<OpenAICompatibleProviderSettings, 'metadataExtractor' | 'transformRequestBody'> {
  let reasoningField = 'reasoning_content';
  const listen = (answer: unknown): undefined => {
    const { message, delta } = (answer as Answer).choices?.[0] ?? {};
    const said = message ?? delta;
    reasoningField =
      ['reasoning_content', 'reasoning'].find((key) => said?.[key]) ?? reasoningField;
  };
  return ({ wantsCompletionTokens }) => ({
    metadataExtractor: {
      extractMetadata: ({ parsedBody }) => Promise.resolve(listen(parsedBody)),
      createStreamExtractor: () => ({ processChunk: listen, buildMetadata: () => undefined }),
    },
    transformRequestBody: ({ max_tokens, messages, ...body }: Fields) => ({
      ...body,
      messages: (messages as Fields[]).map(({ reasoning_content, ...message }) => ({
        ...message,
        [reasoningField]: reasoning_content,
      })),
      [wantsCompletionTokens ? 'max_completion_tokens' : 'max_tokens']: max_tokens,
    }),
  });
}
