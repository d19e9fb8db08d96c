import { forPerson, objection, objectionsToTool } from '../prevention/calls.js';
import { MENDABLE, severest } from '../prevention/escalation.js';
import { graded, type Graded } from '../prevention/findings.js';
import { breachBy, enforced, violation } from '../prevention/invariants.js';
import type { PlanRecord } from '../records/plan.js';
import type { SandboxStatus } from '../settings/sandbox.js';
import { interceptor } from '../shell/interceptor.js';
import { readLine, type ShellLine } from '../shell/line.js';
import { UNKNOWN_TOOL } from '../tools.js';
import type { Leaf } from '../work.js';
import { consentFor, type Concern } from './consent.js';
import { Denylist, type Whereabouts } from './denylist.js';
import { enoughOf } from './forecast.js';
import { ledgerOf, type Draw, type Ledger } from './ledger.js';
import { Policies, type Cap, type Policy } from './policy.js';
import { remedyForCap, remedyForDenial } from './remedies.js';
import type { Request } from './requests.js';
import type { GateVerdict, Violation } from './verdicts.js';

export interface Surroundings extends Whereabouts {
  sandbox: SandboxStatus;
}

/** `wait`: it may fit the budget once the work in flight has settled. */
export type Ruling = GateVerdict | { kind: 'wait' };

const NO_SANDBOX: Concern = { kind: 'no sandbox', reason: 'No sandbox works on this machine.' };

/** The one place that every action passes. It only judges: the caller reserves and records. */
export class Gate {
  readonly policies: Policies;
  readonly ledger: Ledger;
  readonly #denylist: Denylist;
  readonly #intercept: ReturnType<typeof interceptor>;
  /** The user's commands, which are few and are judged for every leaf. */
  readonly #lines = new Map<string, ShellLine>();

  constructor(
    private readonly record: PlanRecord,
    private readonly surroundings: Surroundings,
  ) {
    const { config } = record.status;
    this.policies = new Policies(config);
    this.ledger = ledgerOf(record, this.policies);
    this.#denylist = new Denylist(surroundings);
    this.#intercept = interceptor(config.action?.allow ?? []);
  }

  judge(request: Request): Ruling {
    const { leaf, tool = null, paths = [], commands = [], isChosen } = request;
    const policy = this.policies.for(leaf, tool);
    const needsLines = isChosen || policy.denials.length > 0;
    const lines = needsLines
      ? commands.map((text) => ({ text, line: this.#read(text, isChosen) }))
      : [];

    const denied = this.#denylist.find(policy.denials, { tool, lines, paths });
    if (denied) {
      const { denial, observed } = denied;
      const guard = `denylist.${denial.list}`;
      if (isChosen && this.#hasTripped(guard, denial.entry))
        return { kind: 'refuse', reason: `The guard ${guard} denies "${denial.entry}".` };
      const remedy = remedyForDenial(this.record.id, denial);
      const summary = denial.list === 'commands' ? `run \`${observed}\`` : request.summary;
      return halt(
        { ...request, summary },
        {
          guard,
          level: denial.level,
          limit: denial.entry,
          observed,
          remedy,
        },
      );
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
    const isExposed = isChosen && lines.length > 0 && this.surroundings.sandbox === 'unavailable';
    const [concern = null] = [
      danger && { kind: danger.rule, reason: danger.reason },
      isExposed && NO_SANDBOX,
      request.needsPerson && { kind: `always ${tool}`, reason: 'This tool always asks.' },
      worst && concernOf(worst, findings),
    ].filter((found) => typeof found === 'object');
    const verdict = consentFor(this.record, request, concern);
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

  /** Whether no call of this tool could pass. */
  denies(leaf: Leaf | null, tool: string, isReadOnly = true): boolean {
    const { denials } = this.policies.for(leaf, tool);
    if (leaf && objectionsToTool(this.record.status.config, tool, isReadOnly).length > 0)
      return true;
    return this.#denylist.find(denials, { tool, lines: [], paths: [] }) !== null;
  }

  /** Whether a listing or a search may show the file. */
  mayShow(leaf: Leaf | null, path: string): boolean {
    const { denials } = this.policies.for(leaf, 'file_read');
    return !this.#denylist.find(denials, { tool: null, lines: [], paths: [`./${path}`] });
  }

  drawsOf({ leaf, tool, cost = {} }: Request): Draw[] {
    return this.ledger.drawsOf(leaf, tool ?? null, cost);
  }

  /** A person who has seen it trip, and has gone on without loosening it, wants another way found. */
  #hasTripped(guard: string, entry: string): boolean {
    return this.record.pastViolations.some((seen) => seen.guard === guard && seen.limit === entry);
  }

  #failuresInExcess(
    { leaf, isChosen }: Request,
    { caps }: Policy,
  ): ReturnType<Ledger['overdraft']> {
    const cap = caps['tool_limits.max_consecutive_failures'];
    const observed = this.record.spending.failuresInARow.get(leaf?.id ?? null) ?? 0;
    return isChosen && observed >= cap.limit ? { cap, observed, isFinal: true } : null;
  }

  #read(text: string, isChosen = false): ShellLine {
    const line = this.#lines.get(text) ?? readLine(text);
    if (!isChosen) this.#lines.set(text, line);
    return line;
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
