import { z } from 'zod';

import { profileFileSchema } from '../gate/profiles.js';
import { PRODUCT } from '../product.js';
import { actionSchema, configFileSchema } from './schema.js';
import { vmSchema } from './vm.js';

export const FILE_KINDS = ['config', 'action', 'profile'] as const;
export type FileKind = (typeof FILE_KINDS)[number];

const schemaOf = (kind: FileKind): z.ZodType =>
  ({
    config: configFileSchema,
    // Only a user's own config may name credentials.
    action: actionSchema.extend({
      vm: vmSchema
        .unwrap()
        .omit({ credentials: true })
        .optional()
        .meta({ ...vmSchema.meta() }),
    }),
    profile: profileFileSchema,
  })[kind];

/**
 * What a user may write, in draft 7, which is the newest that editors of TOML all read. Zod cannot
 * translate a refinement, so each states its rule again with `meta`.
 */
export function jsonSchemaOf(kind: FileKind): z.core.JSONSchema.JSONSchema {
  const { $schema, ...rest } = z.toJSONSchema(schemaOf(kind), { io: 'input', target: 'draft-7' });
  return { $schema, title: `${PRODUCT.name} ${kind}`, ...rest };
}
