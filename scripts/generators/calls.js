import { CALLS } from '#dist/domain/access/calls.js';

import { page, table } from './markdown.js';

export function callReference() {
  const calls = Object.entries(CALLS);
  const inputsOf = ({ input }) => Object.entries(input.shape);
  const nameOf = ([name, schema]) => (schema.isOptional() ? `\`${name}\`` : `**\`${name}\`**`);
  const meanings = new Map();
  for (const [name, { description }] of calls.flatMap(([, call]) => inputsOf(call)))
    if (description) meanings.set(name, new Set([...(meanings.get(name) ?? []), description]));
  return page(
    '# Calls',
    'What a caller can ask of a [server](server.md): as the `operation` of a data part in [A2A](a2a.md), or in [MCP](mcp-server.md) as the tool of that name with `_` for the dot. Each gives the JSON of its [command](scripting.md#json). Inputs in bold are required.',
    table(
      ['call', 'does', 'inputs'],
      calls.map(([name, call]) => [
        `\`${name}\``,
        call.description,
        inputsOf(call).map(nameOf).join(', '),
      ]),
    ),
    '`plan.events` and `plan.logs` give a page at a time. Ask again with the last `seq` as `since`, until a page is empty.',
    '## Inputs',
    table(
      ['input', 'meaning'],
      [...meanings].map(([name, texts]) => [`\`${name}\``, [...texts].join(' Or: ')]),
    ),
  );
}
