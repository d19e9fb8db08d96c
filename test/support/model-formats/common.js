/** The text of a message's content, which is a string or a list of parts. */
export const textOf = (content) =>
  typeof content === 'string'
    ? content
    : (content ?? []).flatMap((part) => part.text ?? []).join('\n');

/** A stream splits text at any place. */
export const halves = (text) =>
  [text.slice(0, text.length >> 1), text.slice(text.length >> 1)].filter(Boolean);

/** Undefined if it is no JSON. */
export function parsed(json) {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

export const openaiError = (message, code = null, type = 'invalid_request_error') => ({
  error: { message, type, param: null, code },
});

/** What Responses and Chat Completions have in common. */
export const openaiBasics = {
  keyOf: (headers) => headers.authorization?.replace(/^Bearer /, ''),
  error: (status, message) =>
    openaiError(message, null, status >= 500 ? 'server_error' : undefined),
  badKey: (key) => openaiError(`Incorrect API key provided: ${key}.`, 'invalid_api_key'),
  badModel: (model) =>
    openaiError(
      `The model \`${model}\` does not exist or you do not have access to it.`,
      'model_not_found',
    ),
  listing: (models) => ({
    object: 'list',
    data: models.map((id) => ({ id, object: 'model', created: 1, owned_by: 'system' })),
  }),
};
