import { fitted, widthOf } from '../text/width.js';
import { captionOf, fittedTitle } from './caption.js';
import { rowsOf, type Row } from './fold.js';
import { amountOf, leadOf, LOOKS, partsOf, tallyText, type Tally } from './tally.js';

/** Pixels. The font is monospaced, so a text's width is known without a browser. */
const [COLUMN, ROW, INDENT, MARGIN, BAR, LEAST_PART] = [7.3, 22, 18, 20, 120, 3];
const TOP = MARGIN + 2 * ROW;
const [TITLE_COLUMNS, STATUS_COLUMNS, LEAST_COLUMNS] = [52, 72, 60];
const [INK, QUIET, RULE] = ['#1f2328', '#57606a', '#afb8c1'];
const FONTS = 'ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace';

/** An outline with a bar for each group. It has no script, style sheet or link. */
export function treeSvg(root: Row): string {
  const rows = rowsOf(root).slice(1);
  const lines = rows.map((row) => ({
    row,
    title: fittedTitle(row.title, TITLE_COLUMNS),
    note: fitted(row.note, STATUS_COLUMNS - captionOf(row).length),
  }));
  const widest = (rightOf: (line: (typeof lines)[number]) => number): number =>
    lines.reduce((most, line) => Math.max(most, rightOf(line)), 0);
  const barX = widest(({ row, title }) => xOf(row) + 10 + widthOf(title) * COLUMN) + 16;
  const statusX = barX + (rows.some(({ node }) => node?.kind !== 'leaf') ? BAR + 12 : 0);
  const right = Math.max(
    widest(({ row, note }) => statusX + widthOf(`${captionOf(row)}  ${note}`) * COLUMN),
    MARGIN + Math.max(LEAST_COLUMNS, captionOf(root).length) * COLUMN,
  );
  const columns = Math.floor((right - MARGIN) / COLUMN);
  const top = TOP + (root.note ? 2 : 1) * ROW;
  const [width, height] = [Math.ceil(right + MARGIN), top + rows.length * ROW + MARGIN / 2];
  const ys = new Map(rows.map((row, index) => [row, top + index * ROW]));
  const yOf = (row: Row): number => ys.get(row) ?? top - ROW + 4;
  const state = root.node?.outcome ?? root.node?.state;

  const parts = [
    `<title>${literal(fitted(root.title, columns))}</title>`,
    `<rect width="${width}" height="${height}" rx="8" fill="#ffffff"/>`,
    text(MARGIN, MARGIN + 4, span(fitted(root.title, columns), INK), ' font-weight="bold"'),
    text(MARGIN, MARGIN + 4 + ROW, span(`${state} `, INK) + tallySpans(root.tally)),
    root.note && text(MARGIN, TOP + 4, span(fitted(root.note, columns), QUIET)),
    bar(root.tally, MARGIN, top - ROW, right - MARGIN),
    ...rows
      .filter((_, index) => index % 2 === 1)
      .map(
        (row) =>
          `<rect y="${yOf(row) - ROW / 2}" width="${width}" height="${ROW}" fill="#f6f8fa"/>`,
      ),
    ...[root, ...rows].flatMap((parent) =>
      parent.children.map(
        (child) =>
          `<path d="M${xOf(parent)} ${yOf(parent) + 5}V${yOf(child)}H${xOf(child) - 6}" fill="none" stroke="${RULE}"/>`,
      ),
    ),
    ...lines.flatMap(({ row, title, note }) => {
      const [x, y, isLeaf] = [xOf(row), yOf(row), row.node?.kind === 'leaf'];
      const { ink } = LOOKS[leadOf(row.tally)];
      const status = isLeaf ? span(captionOf(row), ink) : tallySpans(row.tally);
      const mark = `x="${x - 4}" y="${y - 4}" width="8" height="8" rx="${isLeaf ? 4 : 1}"`;
      return [
        `<rect ${mark} fill="${row.node ? ink : 'none'}" stroke="${ink}"/>`,
        text(x + 10, y, span(title, row.node ? INK : QUIET)),
        isLeaf ? '' : bar(row.tally, barX, y, BAR),
        text(statusX, y, status + (note && span(`  ${note}`, QUIET))),
      ];
    }),
  ];
  const size = `width="${width}" height="${height}" viewBox="0 0 ${width} ${height}"`;
  const start = `<svg xmlns="http://www.w3.org/2000/svg" ${size} role="img" font-family="${FONTS}" font-size="12">`;
  return `${[start, ...parts.filter(Boolean), '</svg>'].join('\n')}\n`;
}

function xOf({ depth }: Row): number {
  return MARGIN + 4 + depth * INDENT;
}

/** One failure among thousands still shows. */
function bar(tally: Tally, left: number, y: number, width: number): string {
  const parts = partsOf(tally);
  const perLeaf = (width - parts.length * LEAST_PART) / amountOf(tally);
  let x = left;
  return parts
    .map(([standing, amount]) => {
      const [start, length] = [x, LEAST_PART + amount * perLeaf];
      x += length;
      const fill = standing === 'queued' ? '#d0d7de' : LOOKS[standing].ink;
      return `<rect x="${start.toFixed(1)}" y="${y - 4}" width="${length.toFixed(1)}" height="8" fill="${fill}"/>`;
    })
    .join('');
}

function tallySpans(tally: Tally): string {
  return partsOf(tally)
    .map(([standing, amount]) => span(tallyText({ [standing]: amount }), LOOKS[standing].ink))
    .join(span(', ', QUIET));
}

function text(x: number, middle: number, spans: string, more = ''): string {
  return `<text x="${x.toFixed(1)}" y="${middle + 4}" xml:space="preserve"${more}>${spans}</text>`;
}

function span(words: string, fill: string): string {
  return `<tspan fill="${fill}">${literal(words)}</tspan>`;
}

/** XML has no way to write the last two characters, or half of a pair. */
function literal(words: string): string {
  return words
    .toWellFormed()
    .replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/[\uFFFE\uFFFF]/g, '\uFFFD');
}
