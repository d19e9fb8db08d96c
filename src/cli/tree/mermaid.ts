import { unique } from '../../domain/collections.js';
import type { TreeNode } from '../../index.js';
import { fitted } from '../text/width.js';
import { captionOf, fittedTitle } from './caption.js';
import { DRAWN_ROWS, fold, rowsOf, type Row } from './fold.js';
import { leadOf, LOOKS } from './tally.js';

/** Mermaid's own limits, past which it draws an error. */
const MAX_EDGES = 500;
const MAX_CHARACTERS = 50_000;
const LABEL_COLUMNS = 56;

/** A flowchart, folded further if Mermaid would refuse it. */
export function treeMermaid(tree: TreeNode, mostRows = DRAWN_ROWS): string {
  const rows = Math.min(mostRows, MAX_EDGES);
  const text = flowchartOf(fold(tree, rows));
  return text.length <= MAX_CHARACTERS ? text : treeMermaid(tree, Math.floor(rows * 0.8));
}

function flowchartOf(root: Row): string {
  const rows = rowsOf(root);
  const ids = new Map(rows.map((row, index) => [row, `n${index}`]));
  const nodeLine = (row: Row): string => {
    const lines = [
      fittedTitle(row.title, LABEL_COLUMNS),
      captionOf(row),
      fitted(row.note, LABEL_COLUMNS),
    ];
    const label = `"${lines.filter(Boolean).map(literal).join('<br>')}"`;
    const shape = row.node?.kind === 'leaf' ? `(${label})` : `[${label}]`;
    return `${ids.get(row)}${shape}:::${leadOf(row.tally)}`;
  };
  const lines = [
    ...rows.map(nodeLine),
    ...rows.flatMap((row) =>
      row.children.map(
        (child) => `${ids.get(row)} ${child.node ? '---' : '-.-'} ${ids.get(child)}`,
      ),
    ),
    ...unique(rows.map(({ tally }) => leadOf(tally))).map(
      (one) => `classDef ${one} fill:${LOOKS[one].wash},stroke:${LOOKS[one].ink},color:#1f2328`,
    ),
  ];
  const layout = { wrappingWidth: 480, nodeSpacing: 12, rankSpacing: 40, padding: 8 };
  const head = [`%%{init: ${JSON.stringify({ flowchart: layout })}}%%`, 'flowchart LR'];
  return `${[...head, ...lines.map((line) => `  ${line}`)].join('\n')}\n`;
}

/**
 * A label is read as Mermaid, then as Markdown, then as HTML. So all but letters goes as a code, and so
 * does what could start a list, a link or a statement.
 */
function literal(text: string): string {
  // Formulas and icons are looked for after the codes are read, so a space of no width parts those.
  const parted = text.replace(/\$(?=\$)|:(?=fa-)/g, '$&\u200B');
  return parted.replace(
    /[^\p{L}\p{N} ,./-]|^-|(?<=^\d+|www)\.|(?<=direction) /giu,
    (character) => `#${character.codePointAt(0)};`,
  );
}
