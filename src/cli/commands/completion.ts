import { readFile } from 'node:fs/promises';

import type { Command } from 'commander';

import { packageFile } from '../../domain/product.js';
import type { Shell } from '../completion/shells.js';
import { defineOnOptions, group } from '../define.js';

const EXAMPLES: Record<Shell, string> = {
  bash: 'eval "$(agents completion bash)"',
  zsh: 'eval "$(agents completion zsh)"',
  fish: 'agents completion fish | source',
};

export function addCompletionCommands(program: Command): void {
  const description = 'Print the script with which Tab completes commands, options, ids and names';
  const completion = group(program, 'completion', description, 'agents completion bash');

  for (const [shell, example] of Object.entries(EXAMPLES)) {
    defineOnOptions(completion, {
      usage: shell,
      description: `Print the completion script for ${shell}`,
      example,
      async run({ output }) {
        const file = packageFile(`completions/agents.${shell}`);
        output.result({ shell, script: await readFile(file, 'utf8') }, ({ script }) =>
          script.trimEnd(),
        );
      },
    });
  }
}
