import { Option, type Command } from 'commander';

import { define } from '../define.js';
import { hostPlan } from '../hosting.js';
import { options, optionsOf, planOptions, type HostFlags, type PlanFlags } from '../options.js';
import { treeText } from '../text/tree.js';

export function addRunCommand(program: Command): void {
  define<[string], PlanFlags & HostFlags & { dryRun?: true }>(program, {
    usage: 'run <goal>',
    description: 'Create a plan and execute it',
    example: `agents run "Format the code" --files 'src/**' --command 'npx prettier --write {file}' --validate 'npm test'`,
    options: [
      ...planOptions,
      options.noApply,
      new Option('--dry-run', 'show the tree, and run and store nothing'),
      options.pilot,
      options.detach,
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
        [treeText(tree, paint), ...tree.warnings].join('\n'),
      );
    },
  });
}
