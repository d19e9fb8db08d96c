import { oneLine } from './paint.js';

/** Aligned columns, or `whenEmpty` if there is no row. */
export function table(header: string[], rows: string[][], whenEmpty = ''): string {
  if (rows.length === 0) return whenEmpty;
  const cells = [header, ...rows].map((row) => row.map(oneLine));
  const widths = header.map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  const align = (row: string[]): string =>
    row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ');
  return cells.map((row) => align(row).trimEnd()).join('\n');
}
