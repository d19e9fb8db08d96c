import { Option, type Command } from 'commander';

import { Problem } from '../../domain/problem.js';
import { defineAnywhere } from '../define.js';
import { wholeNumber } from '../options.js';
import { logText } from '../text/events.js';
import { treeText } from '../text/tree.js';
import { DRAWN_ROWS, fold } from '../tree/fold.js';

export function addReadingCommands(plan: Command): void {
  defineAnywhere<[string], { watch?: true; rows?: number }>(plan, {
    usage: 'tree <id>',
    description: "Show a plan's subplans and their states. As mermaid or svg, draw them",
    example: 'agents plan tree 3f2a --watch',
    options: [
      new Option('--watch', 'follow it, with progress, spend and time left, until it is at rest'),
      new Option(
        '--rows <n>',
        `fold it to this many rows; ${DRAWN_ROWS} for a drawing unless set`,
      ).argParser(wholeNumber(1)),
    ],
    async run({ runtime: { plans }, output, args: [id], flags: { watch, rows } }) {
      const { format } = output;
      const isDrawing = format === 'mermaid' || format === 'svg';
      if (watch && isDrawing) {
        const hint = 'Leave out --watch, or see it live: agents inspect';
        throw new Problem('bad_input', `--watch cannot redraw ${format}.`, hint);
      }
      if (rows && output.isJson)
        throw new Problem('bad_input', 'JSON is never folded.', 'Leave out --rows.');
      if (watch) return (await import('../tree/watch.js')).watchTree(plans, id, output, rows);
      const tree = await plans.tree(id);
      if (format === 'mermaid')
        await output.write((await import('../tree/mermaid.js')).treeMermaid(tree, rows));
      else if (format === 'svg')
        await output.write(
          (await import('../tree/svg.js')).treeSvg(fold(tree, rows ?? DRAWN_ROWS)),
        );
      else output.result(tree, (_, paint) => treeText(tree, paint, rows));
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
      'Print what happened to a plan, a subplan, a file or the leaves of a cause, with the output of its commands',
    example: 'agents plan logs 3f2a lib/index.js',
    run: ({ runtime, output, args: [id, subplan] }) =>
      output.list(runtime.plans.logs(id, subplan), logText),
  });
}
