import type { AttemptInput, AttemptResult } from '../../domain/attempt.js';
import { must } from '../../domain/collections.js';
import { digestOf } from '../../domain/digest.js';
import { changesOf } from '../../domain/merging/entries.js';
import { HOPELESS, MENDABLE, severest } from '../../domain/prevention/escalation.js';
import {
  findingFact,
  graded,
  type Graded,
  type InvariantVerdict,
  type Suspicion,
} from '../../domain/prevention/findings.js';
import { enforced, judgeOf, violation } from '../../domain/prevention/invariants.js';
import { unapplied } from '../../domain/records/plan.js';
import type { Invariant } from '../../domain/settings/invariants.js';
import {
  plainFailure,
  type Change,
  type Leaf,
  type LeafChange,
  type Range,
} from '../../domain/work.js';
import type { Workbench } from '../workbench.js';
import type { Workshop } from '../workshop.js';
import { inspect, type Inspection } from './inspection.js';
import type { Stack } from './rebuilding.js';
import { validateCommit } from './validation.js';

/** For where there is nothing that a person could be asked. */
const UNASKED = { confidence_threshold: 0 };

function violationsIn(
  invariants: readonly Invariant[],
  verdicts: readonly InvariantVerdict[],
  how: Pick<Suspicion, 'stage' | 'confidence'>,
): [Invariant, Suspicion][] {
  return invariants.flatMap((invariant, at) => {
    const { status, message } = must(verdicts[at]);
    return status === 'violated' ? [[invariant, violation(invariant, must(message), how)]] : [];
  });
}

/** How an agent's work so far breaks the invariants that need no command and no model. */
export async function checkDraft(
  shop: Workbench,
  signal: AbortSignal,
  leaf: Leaf,
  range: Range,
): Promise<Suspicion[]> {
  const invariants = enforced(shop.settings, 'change');
  if (invariants.length === 0) return [];
  const verdicts = await inspect(shop, signal, { ...range, invariants, leaf });
  return violationsIn(invariants, verdicts, { stage: 'call', confidence: MENDABLE }).map(
    ([, found]) => found,
  );
}

/** A change that breaks an invariant goes to the next attempt. After the last, it goes to a person or fails. */
export async function checkChange(
  shop: Workbench,
  signal: AbortSignal,
  { leaf, isLast }: AttemptInput,
  { change, run }: { change: Change } & Pick<Inspection, 'run'>,
): Promise<{ result: AttemptResult; findings: Graded[] }> {
  const invariants = enforced(shop.settings, 'change');
  const verdicts = await inspect(shop, signal, { ...change, invariants, leaf, run });
  const how = { stage: 'change', confidence: isLast ? HOPELESS : MENDABLE } as const;
  const violations = violationsIn(invariants, verdicts, how);
  const findings = violations.map(([{ non_overridable }, found]) =>
    graded(found, non_overridable ? UNASKED : shop.record.status.config.profile),
  );
  const worst = severest(findings);
  if (!worst) return { result: { kind: 'changed', change }, findings };
  if (worst.severity === 'high') {
    const breaches = violations.map(([, found]) => found);
    return { result: { kind: 'changed', change: { ...change, breaches } }, findings };
  }
  const failure = plainFailure('invariant', findings.map(({ message }) => message).join('\n'));
  return { result: { kind: 'failed', failure, change }, findings };
}

/** Resolves to how the plan's head breaks the invariants. */
export async function checkWholeChange(shop: Workshop, signal: AbortSignal): Promise<string[]> {
  const { floor, head, batches, findings, applied } = shop.record;
  const invariants = enforced(shop.settings, 'apply');
  // One that only the whole change can meet may be unmet when there is none.
  const hasGoal =
    applied.pieces.length === 0 && invariants.some(({ when, check }) => when === 'apply' && check);
  if (invariants.length === 0 || (batches.length === 0 && !hasGoal)) return [];
  const subject = digestOf(JSON.stringify([head, invariants, judgeOf(shop.settings)]));
  const stack = { floor: must(floor), head: must(head), batches };
  // An Apply that waits for a person comes back here, and no judge is paid twice.
  if (
    findings.lastCheck?.subject === subject &&
    findings.lastCheck.verdicts.every(({ status }) => status !== 'violated')
  )
    return [];
  const { verdicts, breaches } = await checkStack(shop, signal, stack);
  shop.writer.write({ type: 'INVARIANTS_CHECKED', data: { subject, verdicts } });
  return breaches;
}

/** Judges work that is about to be applied, and publishes what it breaks. */
export async function checkStack(
  shop: Workshop,
  signal: AbortSignal,
  stack: Stack,
): Promise<{ verdicts: InvariantVerdict[]; breaches: string[] }> {
  const invariants = enforced(shop.settings, 'apply');
  if (invariants.length === 0) return { verdicts: [], breaches: [] };
  const { floor: base, head: commit } = stack;
  const changes = changesOf(shop.record, unapplied(stack));
  const verdicts = await inspect(shop, signal, {
    base,
    commit,
    invariants,
    leaf: null,
    waived: await waiversIn(shop, invariants, changes),
    async run(check, { name, non_overridable }) {
      const isWaived = ({ breaches = [] }: LeafChange): boolean =>
        !non_overridable && breaches.some(({ rule }) => rule === name);
      const hearing = {
        stage: 'final' as const,
        validations: [check],
        changes: changes.filter((one) => !isWaived(one)),
      };
      return (await validateCommit(shop, signal, commit, [hearing])).objection?.failure ?? null;
    },
  });
  const violations = violationsIn(invariants, verdicts, { stage: 'apply', confidence: HOPELESS });
  for (const [, found] of violations) shop.writer.write(findingFact(graded(found, UNASKED)));
  return { verdicts, breaches: violations.map(([, { message }]) => message) };
}

/** A change with breaches is merged only if a person has approved it. */
async function waiversIn(
  shop: Workshop,
  invariants: readonly Invariant[],
  changes: readonly LeafChange[],
): Promise<Inspection['waived']> {
  const waived = new Map<string, Set<string>>();
  for (const { base, commit, breaches = [] } of changes) {
    for (const { rule } of breaches) {
      if (invariants.some(({ name, non_overridable }) => name === rule && non_overridable))
        continue;
      const paths = waived.get(rule) ?? new Set();
      for (const path of await (await shop.repository()).changedPaths(base, commit))
        paths.add(path);
      waived.set(rule, paths);
    }
  }
  return waived;
}
