import type { Command } from 'commander';

import type { Resource } from '../../index.js';
import { define, group } from '../define.js';
import { table } from '../text/table.js';

export function addResourceCommands(program: Command): void {
  const resource = group(program, 'resource', 'Give names to repositories', 'agents resource list');

  define<[string, string]>(resource, {
    usage: 'add <name> <path>',
    description: 'Name the repository at a path',
    example: 'agents resource add api ~/src/api',
    async run({ runtime, output, args: [name, path] }) {
      output.result(await runtime.resources.add(name, path), (added) => resourceTable([added]));
    },
  });

  define(resource, {
    usage: 'list',
    description: 'List the named repositories',
    example: 'agents resource list',
    async run({ runtime, output }) {
      output.result(await runtime.resources.list(), resourceTable);
    },
  });

  define<[string]>(resource, {
    usage: 'remove <name>',
    description: 'Forget a name. The repository stays as it is',
    example: 'agents resource remove api',
    async run({ runtime, output, args: [name] }) {
      await runtime.resources.remove(name);
      output.result({ name }, () => `Removed ${name}.`);
    },
  });
}

function resourceTable(resources: readonly Resource[]): string {
  const rows = resources.map(({ name, path }) => [name, path]);
  return table(['RESOURCE', 'PATH'], rows, 'No resources. The current repository needs no name.');
}
