import { tokensOf } from '../agent/money.js';
import type { PlanFact } from '../facts.js';
import { count, dollars, listSome, shortCommit } from '../wording.js';
import { choiceText } from './choices.js';

/** What an event says, beyond its type. */
export function detailOf({ type, data }: PlanFact): string | undefined {
  switch (type) {
    case 'NOTICE':
      return data.message;
    case 'FINDING_RAISED':
    case 'INVARIANT_VIOLATED':
      return `layer ${data.layer}, ${data.severity}: ${data.message}`;
    case 'FINDING_DISMISSED':
      return data.finding;
    case 'INVARIANTS_CHECKED':
      return data.verdicts.map(({ name, status }) => `${name}: ${status}`).join('; ');
    case 'CORRECTION_REQUESTED':
    case 'CORRECTION_APPLIED':
      return [`${data.id} (${data.mode})`, data.guidance ?? []].flat().join(': ');
    case 'PLAN_SUSPENDED':
    case 'PLAN_ERRORED':
      return data.reason.message;
    case 'PLAN_TERMINATED':
    case 'SUBPLAN_COMPLETE':
      return data.outcome;
    case 'FIXUP_RAN':
    case 'WORKER_RAN':
    case 'VALIDATION_RAN': {
      const end = data.exit_code === null ? 'stopped' : `exit ${data.exit_code}`;
      return `${'stage' in data ? `${data.stage}: ` : ''}${'name' in data ? data.name : 'fixup'} (${end}, ${data.duration_ms} ms${data.node ? `, on ${data.node}` : ''})`;
    }
    case 'ATTEMPT_FAILED':
    case 'CHANGE_REJECTED':
      return data.failure.message;
    case 'CHANGE_OUTDATED':
    case 'CHANGE_DEFERRED':
      return data.why;
    case 'GUARD_TRIGGERED':
      return `${data.guard}: ${data.action}`;
    case 'TIER_CHOSEN':
      return `${data.subject}: ${data.tier}. ${data.reason}`;
    case 'APPROVAL_REQUESTED':
      return `${data.id}: ${data.summary}`;
    case 'APPROVAL_ANSWERED':
      return `${data.approved ? 'approved' : 'rejected'} ${listSome(data.approvals)}`;
    case 'CHANGES_MERGED':
      return count(data.leaves.length, 'change');
    case 'APPLY_COMPLETE':
    case 'PIECE_APPLIED':
    case 'UNDO_COMPLETE':
      return shortCommit(data.commit);
    case 'LEAF_SPLIT':
      return data.reason;
    case 'STRATEGY_PROPOSED':
      return data.choices.map(choiceText).join(' ');
    default:
      return agentDetailOf({ type, data } as PlanFact);
  }
}

function agentDetailOf({ type, data }: PlanFact): string | undefined {
  const who =
    'level' in data && typeof data.level === 'number' && data.level > 0
      ? `sub-agent ${data.level}: `
      : '';
  switch (type) {
    case 'AGENT_TRANSITIONED':
      return `${who}${data.from} → ${data.to}`;
    case 'AGENT_PLANNED':
      return who + data.steps.map(({ text, done }) => `[${done ? 'x' : ' '}] ${text}`).join('  ');
    case 'APPROACH_CHOSEN':
      return `${data.choice} (confidence ${data.confidence})`;
    case 'MODEL_REPLIED':
      return `${who}${data.model} (${tokensOf(data.usage)} tokens, ${dollars(data.usd)}, ${data.duration_ms} ms)`;
    case 'TOOL_RAN':
      return `${who}${data.call} (${data.failed ? 'failed, ' : ''}${data.duration_ms} ms)`;
    case 'AGENT_CHECKPOINTED':
    case 'AGENT_RESUMED':
      return `snapshot ${shortCommit(data.snapshot)}`;
    case 'AGENT_REFLECTED':
      return data.changed ? 'the final differs from the draft' : 'the draft stands';
    case 'AGENT_REPORTED':
      return `${data.kind}: ${data.title}`;
    case 'AGENT_NOTED':
      return data.fact;
    case 'MEMORY_RECALLED':
      return listSome(data.entries);
    case 'MEMORY_UPDATED':
      return (['learned', 'demoted', 'dropped'] as const)
        .flatMap((key) => (data[key].length > 0 ? `${key} ${listSome(data[key])}` : []))
        .join('; ');
    case 'CALL_REFUSED':
      return data.reason;
    case 'WORKER_BLOCKED':
      return data.reason.message;
    default:
      return undefined;
  }
}
