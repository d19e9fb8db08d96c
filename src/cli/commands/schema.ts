import type { Command } from 'commander';

import { FILE_KINDS, jsonSchemaOf } from '../../domain/settings/json-schema.js';
import { defineOnOptions, group } from '../define.js';

export function addSchemaCommands(program: Command): void {
  const description = 'Print a JSON Schema, with which an editor checks and completes a file';
  const schema = group(program, 'schema', description, 'agents schema config');

  for (const kind of FILE_KINDS) {
    defineOnOptions(schema, {
      usage: kind,
      description: `Print the JSON Schema of ${kind} files`,
      example: `agents schema ${kind} > ${kind}.schema.json`,
      run: ({ output }) => output.write(`${JSON.stringify(jsonSchemaOf(kind), null, 2)}\n`),
    });
  }
}
