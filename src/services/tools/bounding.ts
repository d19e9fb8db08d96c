/** About 6,000 tokens. */
export const MAX_OUTPUT_CHARS = 24_000;

/**
 * `text`, or its start and its end with a note between them. `advice` says how to get the rest.
 * It holds no half of a surrogate pair, for which providers refuse a request.
 */
export function bounded(text: string, advice = '', mostChars = MAX_OUTPUT_CHARS): string {
  if (text.length <= mostChars) return text.toWellFormed();
  const half = Math.floor(mostChars / 2);
  const note = `${text.length - 2 * half} characters left out. ${advice}`.trim();
  return `${text.slice(0, half)}\n[${note}]\n${text.slice(text.length - half)}`.toWellFormed();
}

/** Lines of output, for as long as they fit. It leaves room for a closing note. */
export class Page {
  static readonly CHARS = MAX_OUTPUT_CHARS - 500;
  readonly lines: string[] = [];
  #chars = 0;

  /** False if the line does not fit. The first always does. */
  add(line: string): boolean {
    this.#chars += line.length + 1;
    if (this.#chars > Page.CHARS && this.lines.length > 0) return false;
    this.lines.push(line);
    return true;
  }

  close(...notes: string[]): string {
    return [...this.lines, ...notes.map((note) => `[${note}]`)].join('\n');
  }
}
