// Writes the parts of dist/ that are derived from the compiled code. `scripts/build.js` runs it.
import { mkdirSync, writeFileSync } from 'node:fs';

import { OUTLINE_FILE } from '#dist/cli/completion/outline.js';
import { outlineOf } from '#dist/cli/completion/outlining.js';
import { buildProgram } from '#dist/cli/program.js';
import { FILE_KINDS, jsonSchemaOf } from '#dist/domain/settings/json-schema.js';

writeFileSync(OUTLINE_FILE, JSON.stringify(outlineOf(buildProgram())));

mkdirSync('dist/schemas', { recursive: true });
for (const kind of FILE_KINDS) {
  writeFileSync(`dist/schemas/${kind}.json`, `${JSON.stringify(jsonSchemaOf(kind), null, 2)}\n`);
}
