export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${amount} ${amount === 1 ? noun : plural}`;
}

/** A list short enough for one message: "a, b, c and 7 more". */
export function listSome(items: readonly string[], most = 10): string {
  const rest = items.length - most;
  return items.slice(0, most).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

export function shortCommit(commit: string): string {
  return commit.slice(0, 10);
}

export function branchName(ref: string): string {
  return ref.replace(/^refs\/heads\//, '');
}

/** `text` as one word of a shell command. */
export function singleQuote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** The same, with quotes only where they are needed. */
export function shellWord(text: string): string {
  return /^[\w./=-]+$/.test(text) ? text : singleQuote(text);
}

/** The start of a text, if it is longer than `most` characters. */
export function clip(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, Math.floor(most) - 1).toWellFormed()}…` : text;
}

export function dollars(usd: number): string {
  return `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`;
}

/** The start and the end of a text that is longer than `most` characters. */
export function clipMiddle(text: string, most: number): string {
  const each = Math.floor(most / 2);
  return text.length > most
    ? `${text.slice(0, each)}\n[…]\n${text.slice(-each)}`.toWellFormed()
    : text;
}

/** An ISO time to the minute, as in "2026-12-31 09:14". */
export function minuteOf(time: string): string {
  return time.slice(0, 16).replace('T', ' ');
}
