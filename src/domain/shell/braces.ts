import { MAX_BRACE_WORDS, PastLimit } from './limits.js';

/** An innermost list or range of letters. A range of numbers spells no command, and is left. */
const GROUP = /\{(?:([^{},]*,[^{}]*)|([a-z])\.\.([a-z]))\}/i;
const MAX_BRACE_CHARS = 4096;

/** The words that `a{b,c}` stands for. */
export function expandBraces(text: string): string[] {
  if (text.length > MAX_BRACE_CHARS) {
    throw new PastLimit(`it has braces around more than ${MAX_BRACE_CHARS} characters`);
  }
  const words = new Set<string>();
  const pending = [text];
  let made = 0;
  for (let word = pending.pop(); word !== undefined; word = pending.pop()) {
    const group = GROUP.exec(word);
    if (!group) {
      words.add(word);
      continue;
    }
    const [whole, list, first = '', last = ''] = group;
    const choices = list?.split(',') ?? lettersBetween(first, last);
    checkBraceWords((made += choices.length));
    const [head, tail] = [word.slice(0, group.index), word.slice(group.index + whole.length)];
    for (const choice of choices.reverse()) pending.push(head + choice + tail);
  }
  return [...words];
}

export function checkBraceWords(amount: number): void {
  if (amount <= MAX_BRACE_WORDS) return;
  throw new PastLimit(`its braces make more than ${MAX_BRACE_WORDS} words`);
}

function lettersBetween(first: string, last: string): string[] {
  const [start, end] = [first.charCodeAt(0), last.charCodeAt(0)];
  return Array.from({ length: Math.abs(end - start) + 1 }, (_, step) =>
    String.fromCharCode(start + step * Math.sign(end - start)),
  );
}
