import { forPerson, objection, objectionsToTool } from '../prevention/calls.js';
import { MENDABLE, severest } from '../prevention/escalation.js';
import { graded, type Graded } from '../prevention/findings.js';
import { breachBy, enforced, violation } from '../prevention/invariants.js';
import type { PlanRecord } from '../records/plan.js';
import { interceptor } from '../shell/interceptor.js';
import { UNKNOWN_TOOL } from '../tools.js';
import { STARTING_LEVELS, type Levels } from '../trust/levels.js';
import { consentFor, type Concern } from './consent.js';
import { enoughOf } from './forecast.js';
import { ledgerOf, type Draw, type Ledger } from './ledger.js';
import { Lookout, type Surroundings } from './lookout.js';
import type { Cap, Policy } from './policy.js';
import { remedyForCap } from './remedies.js';
import type { Request } from './request.js';
import { resolveTier, type TierChoice } from './tier.js';
import type { GateVerdict, Violation } from './verdicts.js';

/** `wait`: it may fit the budget once the work in flight has settled. */
export type Ruling = GateVerdict | { kind: 'wait' };

const NO_SANDBOX: Concern = { kind: 'no sandbox', reason: 'No sandbox works on this machine.' };

/** The one place that every action passes. It only judges: the caller reserves and records. */
export class Gate extends Lookout {
  readonly ledger: Ledger;
  readonly #intercept: ReturnType<typeof interceptor>;

  constructor(
    private readonly record: PlanRecord,
    surroundings: Surroundings,
    private readonly trust: () => Levels = () => STARTING_LEVELS,
  ) {
    super(record, surroundings);
    this.ledger = ledgerOf(record, this.policies);
    this.#intercept = interceptor(record.status.config.action?.allow ?? []);
  }

  judge(request: Request): Ruling {
    const { leaf, tool = null, isChosen } = request;
    const policy = this.policies.for(leaf, tool);
    const lines = this.linesOf(request);
    const sighting = request.sighting ?? this.sight(request, lines);
    const { denied } = sighting;
    if (denied) {
      return isChosen && this.#hasTripped(denied)
        ? { kind: 'refuse', reason: `The guard ${denied.guard} denies "${denied.limit}".` }
        : { kind: 'halt', violation: denied };
    }
    const excess =
      this.#failuresInExcess(request, policy) ?? this.ledger.overdraft(this.drawsOf(request));
    if (excess)
      return excess.isFinal ? halt(request, capViolation(this.record, excess)) : { kind: 'wait' };

    const findings = this.findingsOn(request);
    const worst = severest(findings);
    if (worst && worst.severity !== 'high') return { kind: 'refuse', reason: worst.message };
    const [danger] = isChosen ? lines.flatMap(({ line }) => this.#intercept(line) ?? []) : [];
    // No approval may let past the denylist what it could not read.
    const isUnread = policy.denials.length > 0 && lines.some(({ line }) => line.flaw);
    if (danger && (isUnread || this.record.status.config.profile.root === 'auto')) {
      return { kind: 'refuse', reason: `Safety Violation: ${danger.reason}` };
    }
    const isExposed =
      isChosen && lines.length > 0 && sighting.isExposed && this.tierFor(request)?.tier !== 'vm';
    const [concern = null] = [
      danger && { kind: danger.rule, reason: danger.reason },
      isExposed && NO_SANDBOX,
      request.needsPerson && { kind: `always ${tool}`, reason: 'This tool always asks.' },
      worst && concernOf(worst, findings),
    ].filter((found) => typeof found === 'object');
    const trust = request.domain && this.trust()[request.domain];
    const verdict = consentFor(this.record, request, concern, trust);
    // A person's word settles only what they were asked about.
    const lesser = findings.find(({ severity }) => severity !== 'high');
    if (verdict.kind === 'allow' && lesser) return { kind: 'refuse', reason: lesser.message };
    return verdict.kind === 'ask' && request.cannotWait
      ? {
          kind: 'refuse',
          reason: `It would take a person's approval to ${verdict.approval.summary}`,
        }
      : verdict;
  }

  /** Where an action runs once it is allowed. Null for one that sets nothing going. */
  tierFor({ leaf, domain, runs, sighting, isLastLevel = false }: Request): TierChoice | null {
    if (!domain || !runs) return null;
    const [trust, own] = [this.trust()[domain], this.surroundings.sandbox];
    const onNode = sighting?.isExposed ? 'unavailable' : 'on';
    const sandbox = sighting && own !== 'off' ? onNode : own;
    const { hasImage = false } = sighting ?? this.surroundings;
    const task = { ...runs, isLastLevel, isStrategist: leaf === null };
    const means = { sandbox, hasImage, config: this.record.status.config };
    return { subject: runs.subject, domain, trust, ...resolveTier(task, trust, means) };
  }

  /** What the layers of prevention have against it. */
  findingsOn(request: Request): Graded[] {
    const { config } = this.record.status;
    const { leaf, tool, isReadOnly = false, writes = [], additions = [] } = request;
    const isCall = leaf && request.isChosen && tool !== undefined && tool !== UNKNOWN_TOOL;
    const invariants = writes.length > 0 ? enforced(config.settings, 'change') : [];
    return [
      ...(request.suspicions ?? []),
      ...(request.objection ? [objection('scope', request.objection)] : []),
      ...(isCall ? objectionsToTool(config, tool, isReadOnly) : []),
      ...(request.needsPerson ? [forPerson(`${tool} always asks.`, 'call')] : []),
      ...invariants.flatMap((invariant) => {
        const how = breachBy(invariant, writes, additions);
        return how ? violation(invariant, how, { stage: 'call', confidence: MENDABLE }) : [];
      }),
    ].map((suspicion) => graded(suspicion, config.profile));
  }

  drawsOf({ leaf, tool, cost = {} }: Request): Draw[] {
    return this.ledger.drawsOf(leaf, tool ?? null, cost);
  }

  /** A person who has seen it trip, and has gone on without loosening it, wants another way found. */
  #hasTripped({ guard, limit }: Violation): boolean {
    return this.record.pastViolations.some((seen) => seen.guard === guard && seen.limit === limit);
  }

  #failuresInExcess(
    { leaf, isChosen }: Request,
    { caps }: Policy,
  ): ReturnType<Ledger['overdraft']> {
    const cap = caps['tool_limits.max_consecutive_failures'];
    const observed = this.record.spending.failuresInARow.get(leaf?.id ?? null) ?? 0;
    return isChosen && observed >= cap.limit ? { cap, observed, isFinal: true } : null;
  }
}

function concernOf({ layer, rule }: Graded, findings: readonly Graded[]): Concern {
  const reasons = findings
    .filter(({ severity }) => severity === 'high')
    .map(({ message }) => message);
  return { kind: layer === 3 ? `invariant ${rule}` : rule, reason: reasons.join(' ') };
}

type Trip = Omit<Violation, 'subplan_id' | 'action'>;

export function capViolation(
  record: PlanRecord,
  { cap, observed }: { cap: Cap; observed: number },
): Trip {
  const { guard, level, limit } = cap;
  return {
    guard,
    level,
    limit,
    observed,
    remedy: remedyForCap(record.id, cap, Math.max(observed, enoughOf(record, cap))),
  };
}

function halt({ leaf, summary }: Request, trip: Trip): GateVerdict {
  return { kind: 'halt', violation: { ...trip, subplan_id: leaf?.id ?? null, action: summary } };
}
