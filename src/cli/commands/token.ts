import type { Command } from 'commander';

import type { Grant, Right } from '../../index.js';
import { define, group } from '../define.js';
import { allowOption } from '../options.js';
import { table } from '../text/table.js';

export function addTokenCommands(program: Command): void {
  const token = group(program, 'token', 'Let others call `agents serve`', 'agents token list');

  define<[string], { allow?: Right[] }>(token, {
    usage: 'create <user>',
    description: 'Make a token and print it, this once. Its user sees only their own plans',
    example: 'agents token create release-bot --allow approve',
    options: [allowOption('the token')],
    async run({ runtime, output, args: [user], flags }) {
      output.result(
        await runtime.tokens.create(user, { rights: flags.allow }),
        (made) => made.token,
      );
    },
  });

  define(token, {
    usage: 'list',
    description: 'List the tokens, with their users and rights',
    example: 'agents token list',
    async run({ runtime, output }) {
      output.result(await runtime.tokens.list(), tokenTable);
    },
  });

  define<[string]>(token, {
    usage: 'revoke <id>',
    description: "Refuse a token from the next request on. Its user's plans go on",
    example: 'agents token revoke 5e1c',
    async run({ runtime, output, args: [id] }) {
      output.result(await runtime.tokens.revoke(id), (grant) => `Revoked token ${grant.id}.`);
    },
  });
}

function tokenTable(grants: readonly Grant[]): string {
  const rows = grants.map(({ id, user, rights, created_at }) => [
    id,
    user,
    rights.join(',') || '-',
    created_at.slice(0, 10),
  ]);
  return table(['TOKEN', 'USER', 'RIGHTS', 'CREATED'], rows, 'No tokens.');
}
