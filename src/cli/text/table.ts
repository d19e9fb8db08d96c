import { createRequire } from 'node:module';

import { must } from '../../domain/collections.js';
import { packageFile } from '../../domain/product.js';
import { oneLine } from './paint.js';

/** The library is slow to load, so only text that needs it does so. Node 22 can from 22.12. */
function widthOf(text: string): number {
  if (/^\p{ASCII}*$/u.test(text) || !process.features.require_module) return text.length;
  const load = createRequire(packageFile('package.json'));
  return (load('string-width') as { default: (text: string) => number }).default(text);
}

/** Aligned columns, or `whenEmpty` if there is no row. */
export function table(header: string[], rows: string[][], whenEmpty = ''): string {
  if (rows.length === 0) return whenEmpty;
  const cells = [header, ...rows].map((row) => row.map(oneLine));
  // Nothing follows the last column, so it is not measured.
  const widths = header
    .slice(0, -1)
    .map((_, column) => cells.reduce((most, row) => Math.max(most, widthOf(row[column] ?? '')), 0));
  const padded = (cell: string, column: number): string =>
    column < widths.length ? cell + ' '.repeat(must(widths[column]) - widthOf(cell)) : cell;
  const align = (row: string[]): string => row.map(padded).join('  ');
  return cells.map((row) => align(row).trimEnd()).join('\n');
}
