import sliceAnsi from 'slice-ansi';
import stringWidth from 'string-width';

/** No character that is worth showing takes more code units than this, with its marks and colours. */
const MAX_UNITS_PER_COLUMN = 16;

export const widthOf = (text: string): number => stringWidth(text);

/** One line in at most that many columns of a terminal. It may have colours. */
export function fitted(line: string, columns: number): string {
  const text = line.slice(0, MAX_UNITS_PER_COLUMN * (columns + 16)).replaceAll('\t', ' ');
  if (text.length === line.length && widthOf(text) <= columns) return text;
  let kept = text;
  // The two libraries differ on a few characters, and a line that is too wide would wrap.
  for (let end = columns - 1; end >= 0; end--) {
    kept = sliceAnsi(text, 0, end);
    if (widthOf(kept) < columns) break;
  }
  return `${kept}…`;
}

/** The same for a plain path, whose end says the most. */
export function fittedPath(path: string, columns: number): string {
  const end = path.slice(-MAX_UNITS_PER_COLUMN * columns).replaceAll('\t', ' ');
  if (end.length === path.length && widthOf(end) <= columns) return end;
  const pieces = [...new Intl.Segmenter().segment(end)].map(({ segment }) => segment);
  let [start, room] = [pieces.length, columns - 1];
  while (start > 0 && (room -= widthOf(pieces[start - 1] ?? '')) >= 0) start--;
  return `…${pieces.slice(start).join('')}`;
}
