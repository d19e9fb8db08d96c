import { fitted, fittedPath } from '../text/width.js';
import type { Row } from './fold.js';
import { leadOf, tallyText } from './tally.js';

/** A goal is told by its start, and a path by its end. */
export function fittedTitle(title: string, columns: number): string {
  const isPath = /^\S*\//.test(title) && !title.includes(', ');
  return (isPath ? fittedPath : fitted)(title, columns);
}

/** How a row of a drawing stands, in words. */
export function captionOf({ node, tally }: Row): string {
  if (node?.kind === 'leaf') return leadOf(tally);
  const state = node?.kind === 'plan' ? (node.outcome ?? node.state) : '';
  return [state, tallyText(tally)].filter(Boolean).join(': ');
}
