import { Option, type Command } from 'commander';

import { must } from '../../domain/collections.js';
import { Problem } from '../../domain/problem.js';
import { patternText } from '../../domain/triggers/patterns.js';
import { goalOf } from '../../domain/triggers/view.js';
import { minuteOf } from '../../domain/wording.js';
import type { TriggerView } from '../../index.js';
import { defineAnywhere, group } from '../define.js';
import { hostPlan } from '../hosting.js';
import { options } from '../options.js';
import { printNotice } from '../output.js';
import { table } from '../text/table.js';

export function addTriggerCommands(program: Command): void {
  const trigger = group(
    program,
    'trigger',
    'Answer the suggestions that repeated requests lead to',
    'agents trigger list',
  );

  const userOption = new Option('--user <name>', 'a user of the server which is kept here');
  const checkUser = (user: string | undefined): void => {
    if (user === undefined || !trigger.optsWithGlobals().server) return;
    const hint = 'Type this where the server is, without --server.';
    throw new Problem('forbidden', 'A server shows you only your own triggers.', hint);
  };

  defineAnywhere<[], { all?: true; user?: string }>(trigger, {
    usage: 'list',
    description: 'List your triggers in this project',
    example: 'agents trigger list',
    options: [new Option('--all', 'those of every project'), userOption],
    async run({ runtime, output, flags: { all, user } }) {
      checkUser(user);
      output.result(await runtime.triggers.list({ all, user }), (views) =>
        triggerTable(views, all),
      );
    },
  });

  defineAnywhere<[string], { run: boolean; detach?: true }>(trigger, {
    usage: 'confirm <id>',
    description: 'Run its request now, and add 0.1 to its confidence',
    example: 'agents trigger confirm 5d1c',
    options: [new Option('--no-run', 'only add to its confidence'), options.detach],
    async run(call) {
      const { runtime, output, args, flags } = call;
      if (!flags.run)
        return output.result(await runtime.triggers.confirm(args[0], { run: false }), standingText);
      let confirmed: TriggerView | undefined;
      await hostPlan(call, async (watch) => {
        const { plan, ...view } = await runtime.triggers.confirm(args[0], { ...flags, ...watch });
        confirmed = view;
        return must(plan);
      });
      printNotice(standingText(must(confirmed)));
    },
  });

  defineAnywhere<[string], { user?: string }>(trigger, {
    usage: 'dismiss <id>',
    description: 'Let it pass, and take 0.15 from its confidence. Below 0.3 it is deleted',
    example: 'agents trigger dismiss 5d1c',
    options: [userOption],
    async run({ runtime, output, args: [id], flags: { user } }) {
      checkUser(user);
      output.result(await runtime.triggers.dismiss(id, { user }), (view) =>
        view.deleted ? `Trigger ${view.id} is deleted.` : standingText(view),
      );
    },
  });
}

function standingText({ id, confidence, lacks }: TriggerView): string {
  const outlook =
    lacks.length > 0
      ? `To run unasked, it lacks ${new Intl.ListFormat('en').format(lacks)}.`
      : '`agents serve` runs it unasked when it is due.';
  return `Trigger ${id} now has the confidence ${confidence}. ${outlook}`;
}

function triggerTable(triggers: readonly TriggerView[], all = false): string {
  const namesProjects = all || new Set(triggers.map(({ project }) => project)).size > 1;
  const rows = triggers.map((one) => [
    one.id,
    goalOf(one),
    patternText(one.pattern),
    dueText(one),
    one.confidence.toFixed(2),
    String(one.activations),
    String(one.suppressed_count),
    one.lacks.length > 0 ? 'no' : 'yes',
    ...(namesProjects ? [one.project] : []),
  ]);
  const header = ['TRIGGER', 'GOAL', 'WHEN', 'DUE', 'CONFIDENCE', 'RUNS', 'DISMISSED', 'UNASKED'];
  const whenEmpty = 'No triggers. Three similar requests within 14 days make one.';
  return table(namesProjects ? [...header, 'PROJECT'] : header, rows, whenEmpty);
}

function dueText({ is_due, waits_for, due_from }: TriggerView): string {
  if (is_due) return 'now';
  if (waits_for) return `after plan ${waits_for}`;
  return due_from ? `${minuteOf(due_from)} UTC` : '-';
}
