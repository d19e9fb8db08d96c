import { setTimeout as sleep } from 'node:timers/promises';

import { Option, type Command } from 'commander';

import type { TreeNode } from '../../index.js';
import { defineAnywhere } from '../define.js';
import { liveLines } from '../live-lines.js';
import type { Output } from '../output.js';
import { logText } from '../text/events.js';
import { treeText } from '../text/tree.js';

const REDRAW_MS = 250;

export function addReadingCommands(plan: Command): void {
  defineAnywhere<[string], { watch?: true }>(plan, {
    usage: 'tree <id>',
    description: "Show a plan's subplans and their states",
    example: 'agents plan tree 3f2a --watch',
    options: [new Option('--watch', 'show it again as it changes, until the plan is at rest')],
    async run({ runtime, output, args: [id], flags }) {
      if (flags.watch) await watchTree(runtime.plans.watchTree(id), output);
      else output.result(await runtime.plans.tree(id), treeText);
    },
  });

  defineAnywhere<[string, string?]>(plan, {
    usage: 'diff <id> [subplan]',
    description:
      'Print what is merged so far, or the change of one subplan, file or decision, as a patch',
    example: 'agents plan diff 3f2a lib/index.js',
    async run({ runtime, output, args: [id, subplan] }) {
      const patch = await runtime.plans.diff(id, subplan);
      if (output.isJson) output.result({ patch: patch.toString() }, String);
      else await output.write(patch);
    },
  });

  defineAnywhere<[string, string?]>(plan, {
    usage: 'logs <id> [subplan]',
    description:
      'Print what happened to a plan, a subplan or a file, with the output of its commands',
    example: 'agents plan logs 3f2a lib/index.js',
    run: ({ runtime, output, args: [id, subplan] }) =>
      output.list(runtime.plans.logs(id, subplan), logText),
  });
}

async function watchTree(trees: AsyncIterable<TreeNode>, output: Output): Promise<void> {
  const live = output.isJson ? null : await liveLines(process.stdout);
  let text = '';
  for await (const tree of trees) {
    const before = text;
    text = output.isJson ? JSON.stringify(tree) : treeText(tree, output.paint);
    if (live) live.show(treeText(fitted(tree, text), output.paint));
    else if (text !== before) await output.write(`${text}\n`);
    await sleep(REDRAW_MS);
  }
  live?.keep(text);
}

/** A tree that is taller than the terminal shows only what is at work or has failed. */
function fitted(tree: TreeNode, text: string): TreeNode {
  const busy = (node: TreeNode): TreeNode => ({
    ...node,
    children: node.children
      .filter(({ state }) => state === 'ACTIVE' || state === 'ERRORED')
      .map(busy),
  });
  return text.split('\n').length < process.stdout.rows ? tree : busy(tree);
}
