import { Option, type Command } from 'commander';

import { count } from '../../domain/wording.js';
import type { CorrectOptions } from '../../index.js';
import { defineAnywhere } from '../define.js';
import { optionsOf, type HostFlags, type PlanFlags } from '../flags.js';
import { hostPlan } from '../hosting.js';
import { options } from '../options.js';
import { printNotice } from '../output.js';
import { previewText } from '../text/decisions.js';
import { printable } from '../text/paint.js';

type Flags = PlanFlags & HostFlags;

function onWait(workers: number): void {
  printNotice(
    `The plan has the correction, and first lets ${count(workers, 'other worker')} finish.`,
  );
}

export function addCorrectingCommands(plan: Command): void {
  const { scope, work, profile, noApply, detach } = options;

  defineAnywhere<
    [string, string],
    Flags & Pick<CorrectOptions, 'mode' | 'guidance'> & { dryRun?: true }
  >(plan, {
    usage: 'correct <id> <target>',
    description:
      'Redo or fix what stands under a decision, a subplan, a file or a cause of failure, and keep the rest. Workers are for that part alone',
    example: 'agents plan correct 3f2a lib/parser --guidance "Keep the public names"',
    options: [
      new Option('--mode <mode>', 'revert does the work again; append adds a fix on top')
        .choices(['revert', 'append'])
        .default('revert'),
      new Option('--guidance <text>', 'what to do differently'),
      new Option('--dry-run', 'list what would be redone and what kept; change nothing'),
      ...scope,
      ...work,
      profile,
      noApply,
      detach,
    ],
    async run(call) {
      const {
        runtime: { plans },
        output,
        args: [id, target],
        flags,
      } = call;
      const wish = { ...optionsOf(flags), mode: flags.mode, guidance: flags.guidance };
      if (flags.dryRun) output.result(await plans.previewCorrection(id, target, wish), previewText);
      else
        await hostPlan(call, (watch) => plans.correct(id, target, { ...wish, ...watch, onWait }));
    },
  });

  defineAnywhere<[string, string]>(plan, {
    usage: 'take <id> <leaf>',
    description: 'Take a leaf over, and print the folder in which to fix it by hand',
    example: 'agents plan take 3f2a lib/index.js',
    async run({ runtime, output, args: [id, leaf] }) {
      const taken = await runtime.plans.take(id, leaf, { onWait });
      output.result(taken, ({ path }) => printable(path));
      if (taken.earlier_path)
        process.stderr.write(
          `Your earlier work on it is still in ${printable(taken.earlier_path)}\n`,
        );
      printNotice(
        `When your work there is done: agents plan hand-back ${taken.plan_id} ${taken.subplan_id}`,
      );
    },
  });

  defineAnywhere<[string, string], Flags>(plan, {
    usage: 'hand-back <id> <leaf>',
    description: 'Have your work on a leaf validated like any other change, and go on',
    example: 'agents plan hand-back 3f2a lib/index.js',
    options: [noApply, detach],
    run(call) {
      const {
        runtime,
        args: [id, leaf],
        flags,
      } = call;
      return hostPlan(call, (watch) =>
        runtime.plans.handBack(id, leaf, { ...optionsOf(flags), ...watch, onWait }),
      );
    },
  });
}
