import { execFileSync } from 'node:child_process';
import { availableParallelism, cpus } from 'node:os';

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(values.length - 1) >> 1] + sorted[values.length >> 1]) / 2;
}

const mediansOf = (samples) =>
  Object.fromEntries(
    Object.keys(samples[0]).map((key) => [key, median(samples.map((s) => s[key]))]),
  );

/** To three digits, and with no exponent. */
export const rounded = (value) => Number(value.toPrecision(3)).toLocaleString('en');

/**
 * A row has `figures`. Each takes a number `of` every round, is `said` in words, and has the target
 * `atLeast` or `atMost`.
 */
export function resultOf(name, { work, beside, figures, describe }, samples) {
  const judged = figures.map(({ of, said, atLeast = -Infinity, atMost = Infinity }) => {
    const value = median(samples.map(of));
    const target = atMost < Infinity ? `≤ ${atMost}` : atLeast > -Infinity ? `≥ ${atLeast}` : '';
    const holds = value >= atLeast && value <= atMost;
    const looksMet = !holds && [atLeast, atMost].some((bound) => rounded(bound) === rounded(value));
    return {
      text: said(
        looksMet ? `just ${value > atMost ? 'over' : 'under'} ${rounded(value)}` : rounded(value),
      ),
      target,
      holds,
    };
  });
  return {
    row: `\`${name}\``,
    work,
    beside,
    result: judged.map(({ text }) => text).join('; '),
    target: judged.map(({ target }) => target).join('; '),
    holds: judged.every(({ holds }) => holds) ? 'yes' : '**no**',
    medians: describe(mediansOf(samples)),
  };
}

/** The lines of a row's own table, if it has `details`: named numbers that have no target. */
export function detailsOf(name, { details }, samples) {
  return Object.entries(details?.(mediansOf(samples)) ?? {}).map(([what, values]) => ({
    [`\`${name}\``]: what,
    median: values.map(rounded).join(' and '),
  }));
}

/** In Markdown. */
export function tableOf(results) {
  const names = Object.keys(results[0]);
  const widths = names.map((name) => Math.max(name.length, ...results.map((r) => r[name].length)));
  const line = (cells) => `| ${cells.map((cell, at) => cell.padEnd(widths[at])).join(' | ')} |`;
  const rule = widths.map((width) => '-'.repeat(width));
  return [names, rule, ...results.map(Object.values)].map(line).join('\n');
}

export function machineLine() {
  const git = execFileSync('git', ['--version'], { encoding: 'utf8' }).trim();
  return `${availableParallelism()} cores (${cpus()[0].model}), Node ${process.versions.node}, ${git}.`;
}
