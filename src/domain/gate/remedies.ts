import { groupBy, must } from '../collections.js';
import { shellWord } from '../wording.js';
import type { Cap, Denial, Origin } from './policy.js';

interface Loosening {
  origin: Origin;
  /** Its key under `guards`. */
  guard: string;
  value: number | string[];
}

/** The one command that raises these caps, each to at least what it needs. */
export function commandToRaise(
  planId: string,
  needs: readonly { cap: Cap; needed: number }[],
): string {
  const changes = needs.map(({ cap, needed }) => ({
    origin: cap,
    guard: cap.guard,
    value: roundUp(needed),
  }));
  return resumeWith(planId, changes);
}

/** A cap of the config files is raised there. Any other would override that. */
export function remedyForCap(planId: string, cap: Cap, observed: number): string {
  const needed = Math.max(observed, 2 * cap.limit);
  return cap.level === 'global'
    ? `agents config set guards.${cap.guard} ${roundUp(needed)}`
    : commandToRaise(planId, [{ cap, needed }]);
}

/** An entry is lifted for this plan alone. */
export function remedyForDenial(planId: string, denial: Denial): string {
  return resumeWith(planId, [{ origin: denial, guard: 'denylist.lift', value: [denial.entry] }]);
}

function resumeWith(planId: string, changes: readonly Loosening[]): string {
  const keyOf = ({ origin: { level }, guard }: Loosening): string =>
    level === 'tool' ? 'by_tool' : level === 'subplan' ? 'by_path' : guard;
  const options = [...groupBy(changes, keyOf)].map(([key, list]) => {
    const value = key.startsWith('by_')
      ? `[${list.map(entryOf).join()}]`
      : JSON.stringify(must(list[0]).value);
    return `--set ${shellWord(`guards.${key}=${value}`)}`;
  });
  return `agents plan resume ${planId} ${options.join(' ')}`;
}

function entryOf({ origin: { level, selectors }, guard, value }: Loosening): string {
  const key = level === 'tool' ? 'tools' : 'paths';
  return `{${key}=${JSON.stringify(selectors)},${guard}=${JSON.stringify(value)}}`;
}

/** To a whole number with two leading digits. */
function roundUp(amount: number): number {
  const step = 10 ** Math.max(0, Math.floor(Math.log10(amount)) - 1);
  return Math.ceil(amount / step) * step;
}
