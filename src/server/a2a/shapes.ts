import { z } from 'zod';

import { Problem } from '../../domain/problem.js';

// The SDK's decoder makes a value of any type fit its field, so the types are checked first.

const text = z.string().nullish();
/** ProtoJSON, and a query, may give a number as text. */
const count = z.union([z.int().min(0), z.string().regex(/^\d{1,9}$/)]).nullish();
const flag = z.boolean().nullish();

const CONTENTS = ['text', 'raw', 'url', 'data'] as const;
const part = z
  .object({ text, raw: text, url: text, data: z.unknown().optional(), mediaType: text })
  .refine(
    (one) => CONTENTS.filter((key) => one[key] !== undefined && one[key] !== null).length === 1,
    `a part has exactly one of ${CONTENTS.join(', ')}`,
  );

/** The fields that any request may have, as far as this agent reads them. */
const requestSchema = z.object({
  id: text,
  contextId: text,
  historyLength: count,
  pageSize: count,
  pageToken: text,
  includeArtifacts: flag,
  statusTimestampAfter: z.iso.datetime().nullish(),
  message: z
    .object({ messageId: text, contextId: text, taskId: text, parts: z.array(part).min(1) })
    .nullish(),
  configuration: z
    .object({
      historyLength: count,
      returnImmediately: flag,
      acceptedOutputModes: z.array(z.string()).nullish(),
    })
    .nullish(),
});

export function read<Request>(type: { fromJSON(json: object): Request }, params: object): Request {
  const [issue] = requestSchema.safeParse(params).error?.issues ?? [];
  if (!issue) return type.fromJSON(params);
  const message = `Bad value for "${issue.path.join('.')}": ${issue.message}.`;
  throw new Problem('bad_input', message, 'Check the request against A2A 1.0.');
}
