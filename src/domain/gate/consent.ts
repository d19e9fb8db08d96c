import { must } from '../collections.js';
import { digestOf } from '../digest.js';
import type { PlanRecord } from '../records/plan.js';
import { coversTool } from '../tools.js';
import type { TrustLevel } from '../trust/levels.js';
import { count } from '../wording.js';
import { askedAt } from './decider.js';
import type { Question, Request } from './request.js';
import type { Approval, GateVerdict } from './verdicts.js';

const ALLOW = { kind: 'allow' } as const;

/** A reason to ask that no profile gives. */
export interface Concern {
  kind: string;
  reason: string;
}

/** Whether an action needs a person's word, and what that word was. */
export function consentFor(
  record: PlanRecord,
  request: Request,
  concern: Concern | null,
  trust: TrustLevel | undefined,
): GateVerdict {
  const { require_approval_for: asked } = record.status.config.profile;
  const { question, leaf } = request;
  if (!question) return ALLOW;
  // A rejection stands, whatever the profile has become since.
  const rejection = record.approvals.rejections.get(leaf?.id ?? null);
  if (rejection && rejection.approval.id === idOf(leaf?.id ?? null, question.identity)) {
    return { kind: 'refuse', reason: rejectionText(rejection) };
  }
  const among = (names: readonly string[]): string | undefined =>
    question.topics.find((topic) => names.some((name) => coversTool(name, topic)));
  const byProfile = among(asked);
  const topic = byProfile ?? (trust && among(askedAt(record, trust)));
  const kind = concern?.kind ?? (topic && [topic, request.tool ?? []].flat().join(' '));
  if (!kind) return request.isDecision ? checkpoint(record) : ALLOW;
  const why = byProfile ? '' : ` (trust in ${request.domain} is ${trust})`;
  const summary = concern ? `${request.summary}. ${concern.reason}` : request.summary + why;
  return verdictOn(record, approvalOf(leaf?.id ?? null, kind, summary, question));
}

function checkpoint(record: PlanRecord): GateVerdict {
  const { approvals, status, floor, head } = record;
  const taken = approvals.decisions - approvals.reviewedAt;
  if (taken < (status.config.profile.max_consecutive_auto_decisions ?? Infinity)) return ALLOW;
  const approval = approvalOf(
    null,
    'checkpoint',
    `go on past a checkpoint, after ${count(taken, 'decision')}`,
    {
      identity: `checkpoint ${approvals.decisions}`,
      diff: { base: must(floor), commit: must(head) },
    },
  );
  // A rejection of this one is the plan's to act on, and fails no leaf.
  return approvals.kinds.has(approval.kind) ? ALLOW : { kind: 'ask', approval };
}

function approvalOf(
  subplan_id: string | null,
  kind: string,
  summary: string,
  { identity, command, diff, arguments: given }: Omit<Question, 'topics'>,
): Approval {
  return {
    id: idOf(subplan_id, identity),
    subplan_id,
    kind,
    summary,
    command,
    diff,
    ...(given && { arguments: given }),
  };
}

function idOf(subplanId: string | null, identity: string): string {
  return digestOf(`${subplanId} ${identity}`, 12);
}

function verdictOn({ approvals }: PlanRecord, approval: Approval): GateVerdict {
  if (approvals.approved.has(approval.id)) return { kind: 'allow', approval: approval.id };
  const isCovered =
    approvals.kinds.has(approval.kind) && !approvals.doubted.has(approval.subplan_id);
  return isCovered ? ALLOW : { kind: 'ask', approval };
}

export function rejectionText({
  approval,
  reason,
}: {
  approval: Approval;
  reason: string | null;
}): string {
  return `a person rejected the request to ${approval.summary}${reason ? `: ${reason}` : ''}`;
}
