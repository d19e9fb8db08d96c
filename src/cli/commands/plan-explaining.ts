import { Option, type Command } from 'commander';

import { defineAnywhere } from '../define.js';
import { decisionsText, explanationText } from '../text/decisions.js';
import { findingTable } from '../text/findings.js';

export function addExplainingCommands(plan: Command): void {
  defineAnywhere<[string]>(plan, {
    usage: 'decisions <id>',
    description: "Show the tree of a plan's decisions",
    example: 'agents plan decisions 3f2a',
    async run({ runtime, output, args: [id] }) {
      output.result(await runtime.plans.decisions(id), decisionsText);
    },
  });

  defineAnywhere<[string, string]>(plan, {
    usage: 'explain <id> <target>',
    description: 'Say why a decision, a subplan or a file is as it is',
    example: 'agents plan explain 3f2a lib/index.js',
    async run({ runtime, output, args: [id, target] }) {
      output.result(await runtime.plans.explain(id, target), explanationText);
    },
  });

  defineAnywhere<[string]>(plan, {
    usage: 'findings <id>',
    description: 'List what the four layers of error prevention have found',
    example: 'agents plan findings 3f2a',
    async run({ runtime, output, args: [id] }) {
      output.result(await runtime.plans.findings(id), findingTable);
    },
  });

  defineAnywhere<[string, string], { reason?: string }>(plan, {
    usage: 'dismiss <id> <finding>',
    description: 'Mark a finding as a false positive',
    example: 'agents plan dismiss 3f2a finding-2 --reason "That line is a comment"',
    options: [new Option('--reason <text>', 'why')],
    async run({ runtime, output, args: [id, finding], flags }) {
      output.result(await runtime.plans.dismiss(id, finding, flags.reason), (one) =>
        findingTable([one]),
      );
    },
  });
}
