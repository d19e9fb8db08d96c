import { dismiss as dismissHere } from '../../actors/host.js';
import { byCommand, withPlan } from '../../actors/lease.js';
import { requireRights } from '../../domain/access/caller.js';
import { must } from '../../domain/collections.js';
import { Problem } from '../../domain/problem.js';
import type { Finding } from '../../domain/records/findings.js';
import { clip } from '../../domain/wording.js';
import type { Context } from '../context.js';
import { recordOf } from './reading.js';

const MAX_REASON_CHARS = 4000;

/** All that the four layers have found in a plan, oldest first. */
export async function findings(context: Context, id: string): Promise<Finding[]> {
  return [...(await recordOf(context, id)).findings.all.values()];
}

/** Marks a finding as a false positive. `name` is its id, or the number in that. */
export async function dismiss(
  context: Context,
  prefix: string,
  name: string,
  reason = '',
): Promise<Finding> {
  const { id, findings } = await recordOf(context, prefix);
  requireRights(context.caller, ['approve'], 'dismiss a finding of your own plan');
  const finding = /^\d+$/.test(name) ? `finding-${name}` : name;
  if (!findings.all.has(finding))
    throw new Problem(
      'not_found',
      `Plan ${id} has no finding "${name}".`,
      `They are listed by: agents plan findings ${id}`,
    );
  const command = {
    type: 'DISMISS',
    finding,
    reason: clip(reason.trim(), MAX_REASON_CHARS) || null,
  } as const;
  const record = await withPlan(context.services, id, {
    elsewhere: byCommand(context.services, id, ({ findings: { all } }) => ({
      command,
      isDone: () => must(all.get(finding)).false_positive,
    })),
    here(writer) {
      dismissHere(writer, command);
      return Promise.resolve(writer.record);
    },
  });
  return must(record.findings.all.get(finding));
}
