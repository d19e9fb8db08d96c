import { groupBy, must } from '../../domain/collections.js';
import type { InvariantVerdict, Judged } from '../../domain/prevention/findings.js';
import { breachBy, checkOf, isAbout, quote } from '../../domain/prevention/invariants.js';
import { planRefs } from '../../domain/refs.js';
import { isTextOnly, type Invariant } from '../../domain/settings/invariants.js';
import type { Validation } from '../../domain/settings/schema.js';
import { judgesPaths } from '../../domain/validations.js';
import { listSome } from '../../domain/wording.js';
import { describeFailure, type Failure, type Leaf, type Range } from '../../domain/work.js';
import type { FileAddition } from '../../services/git/additions.js';
import { judgeTexts } from '../agent/judging.js';
import type { Workbench } from '../workbench.js';

/** A change, and the invariants that it is to be judged by. */
export interface Inspection extends Range {
  invariants: readonly Invariant[];
  leaf: Leaf | null;
  /** Runs a `check` on the change. Without it, only paths and lines are judged. */
  run?: (check: Validation, of: Invariant) => Promise<Failure | null>;
  /** By the invariant's name, the files in which a person has accepted a breach. */
  waived?: ReadonlyMap<string, ReadonlySet<string>>;
}

const PASSED: Judged = { status: 'passed', message: null };
const UNJUDGED: Judged = { status: 'unchecked', message: 'another invariant is broken' };

/** A verdict for each invariant, in their order. A model is paid only for a change that breaks no other. */
export async function inspect(
  shop: Workbench,
  signal: AbortSignal,
  inspection: Inspection,
): Promise<InvariantVerdict[]> {
  const { invariants, base, commit, waived, run } = inspection;
  const [repository, redact] = [await shop.repository(), await shop.secrets.redactor()];
  const written = await repository.changedPaths(base, commit);
  const readsCode = invariants.some(({ forbid_code }) => forbid_code);
  const readsLines = readsCode || invariants.some(({ forbid }) => forbid);
  const additions = readsLines ? await repository.additions(base, commit, readsCode) : [];
  const verdicts = new Map<Invariant, Judged>();
  const texts: Invariant[] = [];
  for (const invariant of invariants) {
    const excused = waived?.get(invariant.name);
    const counts = (path: string): boolean => isAbout(invariant, path) && !excused?.has(path);
    const paths = written.filter(counts);
    const isDue = run && (paths.length > 0 || invariant.when === 'apply');
    const lines = additions.filter(({ path }) => counts(path));
    let verdict = await judgeLines(shop, invariant, paths, lines);
    for (const check of isDue && verdict.status !== 'violated' ? checkOf(invariant) : []) {
      // A command that takes no paths cannot be told to overlook the part that was waived.
      const failure = (!excused || judgesPaths(check)) && (await run?.(check, invariant));
      if (failure) verdict = { status: 'violated', message: describeFailure(failure) };
    }
    if (isDue && isTextOnly(invariant)) texts.push(invariant);
    verdicts.set(invariant, verdict);
  }
  const isBroken = [...verdicts.values()].some(({ status }) => status === 'violated');
  for (const alike of groupBy(texts, ({ name }) => waived?.get(name)).values()) {
    const judged = isBroken
      ? []
      : await judgeRest(shop, signal, { ...inspection, invariants: alike });
    for (const [at, invariant] of alike.entries()) verdicts.set(invariant, judged[at] ?? UNJUDGED);
  }
  return [...verdicts].map(([{ name }, { status, message }]) => ({
    name,
    status: status === 'passed' && waived?.has(name) ? 'waived' : status,
    message: message && redact(message),
  }));
}

/** Has a model judge the change without the files in which these invariants are waived. */
async function judgeRest(
  shop: Workbench,
  signal: AbortSignal,
  inspection: Inspection,
): Promise<Judged[]> {
  const { invariants, base, commit: whole, waived } = inspection;
  const [excused, ref] = [
    waived?.get(must(invariants[0]).name),
    `${planRefs(shop.record.id)}/judged`,
  ];
  const commit = excused
    ? await (await shop.repository()).restore(whole, base, [...excused], ref)
    : whole;
  return judgeTexts(shop, signal, { ...inspection, commit });
}

async function judgeLines(
  { services }: Workbench,
  invariant: Invariant,
  paths: readonly string[],
  additions: readonly FileAddition[],
): Promise<Judged> {
  const breach = breachBy(invariant, paths, additions);
  if (breach) return { status: 'violated', message: breach };
  if (invariant.forbid_code === undefined || additions.length === 0) return PASSED;
  const [found, unread]: [string[], string[]] = [[], []];
  for (const file of additions) {
    const matches = await services.matchCode(invariant.forbid_code, file);
    if (matches === null) unread.push(file.path);
    for (const [first, last] of matches ?? []) {
      const line = file.lines.find(({ number }) => must(number) >= first && must(number) <= last);
      if (line) found.push(quote(file.path, line));
    }
  }
  if (found.length > 0) return { status: 'violated', message: listSome(found, 3) };
  const message = `forbid_code cannot read ${listSome(unread, 3)}, and found nothing in the rest. Limit it with paths`;
  return unread.length > 0 ? { status: 'unchecked', message } : PASSED;
}
