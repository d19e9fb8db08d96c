import { Option, type Command } from 'commander';

import { spendText } from '../../domain/agent/money.js';
import type { Preview } from '../../index.js';
import { defineAnywhere } from '../define.js';
import { optionsOf, type HostFlags, type PlanFlags } from '../flags.js';
import { hostPlan } from '../hosting.js';
import { inspectOption } from '../inspecting.js';
import { options, planOptions } from '../options.js';
import { oneLine } from '../text/paint.js';
import { treeText } from '../text/tree.js';

export function addRunCommand(program: Command): void {
  defineAnywhere<[string], PlanFlags & HostFlags & { dryRun?: true }>(program, {
    usage: 'run <goal>',
    description: 'Create a plan and execute it',
    example: `agents run "Format the code" --files 'src/**' --command 'npx prettier --write {file}' --validate 'npm test'`,
    options: [
      ...planOptions,
      options.noApply,
      new Option('--dry-run', 'show the tree and estimate its cost; run and store nothing'),
      options.pilot,
      options.detach,
      inspectOption,
    ],
    async run(call) {
      const {
        runtime: { plans },
        output,
        args: [goal],
        flags,
      } = call;
      if (!flags.dryRun)
        return hostPlan(call, (watch) => plans.run(goal, { ...optionsOf(flags), ...watch }));
      output.result(await plans.dryRun(goal, optionsOf(flags)), (tree, paint) =>
        [treeText(tree, paint), ...estimateLines(tree), ...tree.warnings].join('\n'),
      );
    },
  });
}

function estimateLines({ estimate }: Preview): string[] {
  if (!estimate) return [];
  const when = estimate.is_fallback ? ', if the workers before it fail every leaf' : '';
  return [
    `A rough estimate of the cost of ${oneLine(estimate.model)}${when}: ${spendText(estimate)}. For a better one: --pilot 5`,
  ];
}
