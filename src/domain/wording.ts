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
