import { Option, type Command } from 'commander';

import type { ApproveOptions } from '../../index.js';
import { defineAnywhere } from '../define.js';
import { reviewText } from '../text/approvals.js';
import { reportText } from '../text/report.js';

export function addApprovingCommands(plan: Command): void {
  defineAnywhere<[string, string?]>(plan, {
    usage: 'review <id> [approval]',
    description: 'Print the command or the diff that a pending approval is about',
    example: 'agents plan review 3f2a 81c4',
    async run({ runtime, output, args: [id, approval] }) {
      output.result(await runtime.plans.review(id, approval), reviewText);
    },
  });

  defineAnywhere<[string, string?], ApproveOptions>(plan, {
    usage: 'approve <id> [approval]',
    description: 'Approve what a plan asks. One that is at rest goes on with `plan resume`',
    example: 'agents plan approve 3f2a 81c4',
    options: [
      new Option('--all', 'all that are pending now'),
      new Option('--alike', 'also all of the same kind, now and later'),
    ],
    async run({ runtime, output, args: [id, approval], flags }) {
      output.result(await runtime.plans.approve(id, { ...flags, approval }), reportText);
    },
  });

  defineAnywhere<[string, string], { reason?: string }>(plan, {
    usage: 'reject <id> <approval>',
    description: 'Reject what a plan asks',
    example: 'agents plan reject 3f2a 81c4 --reason "That file is still used"',
    options: [new Option('--reason <text>', 'why')],
    async run({ runtime, output, args: [id, approval], flags }) {
      output.result(await runtime.plans.reject(id, approval, flags.reason), reportText);
    },
  });
}
