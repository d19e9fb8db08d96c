import type { Command } from 'commander';

import { defineReading } from '../define.js';
import { planTable, reportText } from '../text/report.js';

export function addReportCommands(plan: Command): void {
  defineReading(plan, {
    usage: 'list',
    description: 'List the plans, newest first',
    example: 'agents plan list',
    async run({ runtime, output }) {
      output.result(await runtime.plans.list(), planTable);
    },
  });

  defineReading<[string]>(plan, {
    usage: 'show <id>',
    description:
      'Say where a plan stands, and what to do next. As markdown, a report for a pull request',
    example: 'agents plan show 3f2a --format json',
    async run({ runtime, output, args: [id] }) {
      output.result(await runtime.plans.show(id), reportText);
    },
    async markdown({ runtime: { plans }, output, args: [id] }) {
      const { reportMarkdown } = await import('../markdown/report.js');
      const plan = await plans.show(id);
      await output.write(reportMarkdown(plan, await plans.tree(plan.id)));
    },
  });
}
