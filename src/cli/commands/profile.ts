import type { Command } from 'commander';

import type { Profile } from '../../index.js';
import { define, group } from '../define.js';
import { table } from '../text/table.js';

export function addProfileCommands(program: Command): void {
  const profile = group(
    program,
    'profile',
    'See when plans ask for approval',
    'agents profile list',
  );

  define(profile, {
    usage: 'list',
    description: "List the built-in profiles and the project's own",
    example: 'agents profile list',
    async run({ runtime, output }) {
      output.result(await runtime.profiles.list(), profileTable);
    },
  });

  define<[string]>(profile, {
    usage: 'show <name>',
    description: 'Show what a profile asks for, with its bases worked in',
    example: 'agents profile show supervised',
    async run({ runtime, output, args: [name] }) {
      output.result(await runtime.profiles.show(name), (one) => profileTable([one]));
    },
  });
}

function profileTable(profiles: readonly Profile[]): string {
  const rows = profiles.map((profile) => [
    profile.name,
    [profile.root === 'adaptive' ? 'by trust' : [], profile.require_approval_for]
      .flat()
      .join(', ') || '-',
    String(profile.max_consecutive_auto_decisions ?? '-'),
    String(profile.confidence_threshold),
    profile.on_critical,
    profile.description,
  ]);
  return table(
    ['PROFILE', 'ASKS FOR', 'CHECKPOINT EVERY', 'REVIEWS BELOW', 'ON CRITICAL', 'DESCRIPTION'],
    rows,
  );
}
