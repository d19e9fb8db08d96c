import { Option, type Command } from 'commander';

import { exitCodeOf } from '../../domain/views/report.js';
import type { SessionRecord, SessionView } from '../../index.js';
import { defineAnywhere, group } from '../define.js';
import { watching } from '../hosting.js';
import { options } from '../options.js';
import type { Paint } from '../text/paint.js';
import { planTable, reportText } from '../text/report.js';
import { table } from '../text/table.js';

export function addSessionCommands(program: Command): void {
  const session = group(
    program,
    'session',
    'Keep plans together, to pause or stop them as one',
    'agents session start',
  );

  defineAnywhere<[], { profile?: string }>(session, {
    usage: 'start',
    description: 'Start a session and print its id. New plans in this repository join it',
    example: 'agents session start',
    options: [options.profile],
    async run({ runtime, output, flags }) {
      output.result(await runtime.sessions.start(flags), ({ id }) => id);
    },
  });

  defineAnywhere<[], { all?: true }>(session, {
    usage: 'list',
    description: 'List the open sessions, newest first',
    example: 'agents session list --all',
    options: [new Option('--all', 'also those that have stopped')],
    async run({ runtime, output, flags }) {
      output.result(await runtime.sessions.list(flags), sessionTable);
    },
  });

  const descriptions = {
    show: 'Show a session and its plans. Without an id, the one that is open here',
    suspend: 'Pause a session and its plans',
    stop: 'End a session, and cancel its unfinished plans',
  };
  for (const name of ['show', 'suspend', 'stop'] as const) {
    defineAnywhere<[string?]>(session, {
      usage: `${name} [id]`,
      description: descriptions[name],
      example: `agents session ${name} 9c1b`,
      async run({ runtime, output, args: [id] }) {
        output.result(await runtime.sessions[name](id), sessionText);
      },
    });
  }

  defineAnywhere<[string?], { detach?: true }>(session, {
    usage: 'resume [id]',
    description: 'Go on with a session, and with the plans that its suspension stopped',
    example: 'agents session resume 9c1b --detach',
    options: [options.detach],
    async run({ runtime, output, args: [id], flags }) {
      const view = await watching((watch) => runtime.sessions.resume(id, { ...flags, ...watch }));
      const resumed = view.plans.filter((plan) => view.resumed.includes(plan.id));
      output.result(view, (_, paint: Paint) =>
        [sessionText(view), ...resumed.map((plan) => reportText(plan, paint))].join('\n\n'),
      );
      process.exitCode = resumed.map(exitCodeOf).find((code) => code !== 0);
    },
  });
}

function sessionTable(sessions: readonly SessionRecord[]): string {
  const rows = sessions.map(({ id, state, profile, repository }) => [
    id,
    state,
    profile ?? '-',
    repository ?? '-',
  ]);
  return table(['SESSION', 'STATE', 'PROFILE', 'REPOSITORY'], rows, 'No sessions.');
}

function sessionText(session: SessionView): string {
  return `${sessionTable([session])}\n\n${planTable(session.plans)}`;
}
