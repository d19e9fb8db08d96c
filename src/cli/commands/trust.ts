import { Option, type Command } from 'commander';

import { Problem } from '../../domain/problem.js';
import type { TrustView } from '../../index.js';
import { defineAnywhere, group } from '../define.js';
import { indent, oneLine, type Paint } from '../text/paint.js';
import { table } from '../text/table.js';

export function addTrustCommands(program: Command): void {
  const trust = group(program, 'trust', 'See what your plans have earned', 'agents trust show');

  defineAnywhere<[string | undefined], { user?: string }>(trust, {
    usage: 'show [domain]',
    description: 'Say why each level is what it is, and what would raise it',
    example: 'agents trust show file_write',
    options: [new Option('--user <name>', 'that of a user of the server which is kept here')],
    async run({ runtime, output, args: [domain], flags: { user } }) {
      const views = await runtime.trust.show({ domain, user });
      if (user !== undefined && views.some((view) => view.user !== user)) {
        const hint = 'Type this where the server is, without --server.';
        throw new Problem('forbidden', 'A server shows you only your own trust.', hint);
      }
      output.result(views, (all, paint) =>
        all.map((view) => trustText(view, paint, domain !== undefined)).join('\n\n'),
      );
    },
  });
}

function trustText(view: TrustView, paint: Paint, withOutcomes: boolean): string {
  const { domain, level, score, trajectory, why, to_rise, outcomes } = view;
  const rows = (withOutcomes ? outcomes : []).map(({ time, plan_id, points, reason }) => [
    time.slice(0, 10),
    plan_id,
    points > 0 ? `+${points}` : String(points),
    reason,
  ]);
  const lines = [why, to_rise ?? 'There is no higher level.'].map(oneLine);
  if (rows.length > 0) lines.push('', table(['DAY', 'PLAN', 'POINTS', 'WHY'], rows));
  const head = `${paint('bold', domain)}: ${paint('cyan', level)}, ${score} of 100, ${trajectory}`;
  return `${head}\n${indent(lines.join('\n')).replace(/ +$/gm, '')}`;
}
