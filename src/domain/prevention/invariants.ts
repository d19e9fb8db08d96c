import { matchTrees, type PathTest } from '../scope.js';
import { isTextOnly, type Invariant } from '../settings/invariants.js';
import { validationSchema, type Settings, type Validation } from '../settings/schema.js';
import { modelsAmong } from '../settings/workers.js';
import { clip, listSome } from '../wording.js';
import type { Suspicion } from './findings.js';

// Layer 3: the invariants, as far as they can be judged from paths and lines.

const MAX_QUOTED_CHARS = 200;

/** The lines that a change adds to a file. A call does not know their numbers yet. */
export interface Addition {
  path: string;
  lines: { number: number | null; text: string }[];
}

/** The invariants that hold for a call or a leaf's change, or at Apply. */
export function enforced(
  { invariants, prevention }: Settings,
  stage: 'change' | 'apply',
): Invariant[] {
  return invariants.filter(
    ({ when, non_overridable }) =>
      (prevention.invariants || non_overridable) && (stage === 'apply' || when !== 'apply'),
  );
}

interface Compiled {
  isAbout: PathTest;
  isForbidden: PathTest;
  regex: RegExp | null;
}

const compiled = new WeakMap<Invariant, Compiled>();

function compile(invariant: Invariant): Compiled {
  const { paths, forbid_paths, forbid } = invariant;
  const known = compiled.get(invariant) ?? {
    isAbout: paths ? matchTrees(paths) : () => true,
    isForbidden: forbid_paths ? matchTrees(forbid_paths) : () => false,
    regex: forbid === undefined ? null : new RegExp(forbid),
  };
  compiled.set(invariant, known);
  return known;
}

export function isAbout(invariant: Invariant, path: string): boolean {
  return compile(invariant).isAbout(path);
}

export function forbiddenAmong(invariant: Invariant, paths: readonly string[]): string[] {
  const { isAbout, isForbidden } = compile(invariant);
  return paths.filter((path) => isForbidden(path) && isAbout(path));
}

export function quote(path: string, { number, text }: Addition['lines'][number]): string {
  return `${path}${number === null ? '' : `:${number}`} adds: ${clip(text.trim(), MAX_QUOTED_CHARS)}`;
}

/** How writing these paths and lines breaks its `forbid_paths` or its `forbid`, if it does. */
export function breachBy(
  invariant: Invariant,
  written: readonly string[],
  additions: readonly Addition[],
): string | null {
  const forbidden = forbiddenAmong(invariant, written);
  if (forbidden.length > 0) return `it changes ${listSome(forbidden)}`;
  const { regex, isAbout } = compile(invariant);
  const found = additions
    .filter(({ path }) => regex && isAbout(path))
    .flatMap(({ path, lines }) =>
      lines.filter(({ text }) => regex?.test(text)).map((line) => quote(path, line)),
    );
  return found.length > 0 ? listSome(found, 3) : null;
}

export function violation(
  { name, text }: Invariant,
  how: string,
  rest: Pick<Suspicion, 'stage' | 'confidence'>,
): Suspicion {
  const words = text === undefined || text === name ? '' : ` (${text})`;
  return {
    layer: 3,
    rule: name,
    message: `The invariant "${name}"${words} is broken: ${how}`,
    ...rest,
  };
}

/** Its `check` is run as a validation is. */
export function checkOf({ name, check: run }: Invariant): Validation[] {
  if (run === undefined) return [];
  return [validationSchema.parse({ name: name.includes(run) ? name : `${name}: ${run}`, run })];
}

export const NO_JUDGE = 'no model is there to judge its text (prevention.model)';

/** The model that judges the plan's invariants in plain text, if it has any. */
export function judgeOf(settings: Settings): string | undefined {
  const { prevention, strategy, workers, automation } = settings;
  const model =
    prevention.model ?? strategy.model ?? modelsAmong(workers).at(-1) ?? automation.default_model;
  return enforced(settings, 'apply').some(isTextOnly) ? model : undefined;
}
