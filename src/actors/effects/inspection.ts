import { must } from '../../domain/collections.js';
import type { InvariantVerdict } from '../../domain/prevention/findings.js';
import { breachBy, checkOf, isAbout, quote } from '../../domain/prevention/invariants.js';
import { isTextOnly, type Invariant } from '../../domain/settings/invariants.js';
import type { Validation } from '../../domain/settings/schema.js';
import { listSome } from '../../domain/wording.js';
import { describeFailure, type Failure, type Leaf, type Range } from '../../domain/work.js';
import type { FileAddition } from '../../services/git/additions.js';
import { judgeTexts } from '../agent/judging.js';
import type { Workshop } from '../workshop.js';

/** A change, and the invariants that it is to be judged by. */
export interface Inspection extends Range {
  invariants: readonly Invariant[];
  leaf: Leaf | null;
  /** Runs a `check` on the change. Without it, only paths and lines are judged. */
  run?: (check: Validation) => Promise<Failure | null>;
  /** By the invariant's name, the files in which a person has accepted a breach. */
  waived?: ReadonlyMap<string, ReadonlySet<string>>;
}

type Judged = Omit<InvariantVerdict, 'name'>;

const PASSED: Judged = { status: 'passed', message: null };
const NO_PARSER =
  'forbid_code reads JavaScript, TypeScript, CSS and HTML, and no such file was changed';

/** A verdict for each invariant, in their order. A model is paid only for a change that breaks no other. */
export async function inspect(
  shop: Workshop,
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
    // A command or a model cannot be told to overlook the part that was waived.
    const isDue = paths.length > 0 && !excused;
    let verdict = await judgeLines(
      shop,
      invariant,
      paths,
      additions.filter(({ path }) => counts(path)),
    );
    for (const check of isDue && run && verdict.status !== 'violated' ? checkOf(invariant) : []) {
      const failure = await run?.(check);
      if (failure) verdict = { status: 'violated', message: describeFailure(failure) };
    }
    if (isDue && run && isTextOnly(invariant)) texts.push(invariant);
    verdicts.set(
      invariant,
      excused && verdict === PASSED ? { ...verdict, status: 'waived' } : verdict,
    );
  }
  const isBroken = [...verdicts.values()].some(({ status }) => status === 'violated');
  const judged = isBroken
    ? []
    : await judgeTexts(shop, signal, { ...inspection, invariants: texts });
  for (const [at, invariant] of texts.entries())
    verdicts.set(
      invariant,
      judged[at] ?? { status: 'unchecked', message: 'another invariant is broken' },
    );
  return [...verdicts].map(([{ name }, { status, message }]) => ({
    name,
    status,
    message: message && redact(message),
  }));
}

async function judgeLines(
  { services }: Workshop,
  invariant: Invariant,
  paths: readonly string[],
  additions: readonly FileAddition[],
): Promise<Judged> {
  const breach = breachBy(invariant, paths, additions);
  if (breach) return { status: 'violated', message: breach };
  if (invariant.forbid_code === undefined || additions.length === 0) return PASSED;
  const found: string[] = [];
  let isRead = false;
  for (const file of additions) {
    const matches = await services.matchCode(invariant.forbid_code, file);
    isRead ||= matches !== null;
    for (const [first, last] of matches ?? []) {
      const line = file.lines.find(({ number }) => must(number) >= first && must(number) <= last);
      if (line) found.push(quote(file.path, line));
    }
  }
  if (found.length > 0) return { status: 'violated', message: listSome(found, 3) };
  return isRead ? PASSED : { status: 'unchecked', message: NO_PARSER };
}
