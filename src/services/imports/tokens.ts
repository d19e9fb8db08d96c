import type { Tree } from '@lezer/common';

export interface Token {
  text: string;
  /** The grammar's name for it, or '' where it has none or found an error. */
  kind: string;
  from: number;
}

const COMMENT = /Comment$/;
const LITERAL = /^((Format|Raw)?String|TextBlock|Char|Rune|(String|Char|Character)Literal)$/;
const UNNAMED = /[\p{ID_Continue}$]+|::|\S/gu;

/**
 * The leaves of a syntax tree, without comments and with each string in one piece. Imports are read
 * from these, since a syntax error or a macro around an import takes its node but leaves its tokens.
 */
export function tokensOf(tree: Tree, source: string): Token[] {
  const tokens: Token[] = [];
  let end = 0;
  const fillUpTo = (position: number): void => {
    if (position <= end || (position === end + 1 && source[end] === ' ')) return;
    for (const { 0: text, index } of source.slice(end, position).matchAll(UNNAMED)) {
      tokens.push({ text, kind: '', from: end + index });
    }
  };
  const cursor = tree.cursor();
  for (let enter = true; cursor.next(enter);) {
    const { name, from, to, type } = cursor;
    const isComment = COMMENT.test(name);
    // To get past an error, the parser may assume the start of a comment that is not there.
    if (isComment && source[from] !== '/' && source[from] !== '#') {
      enter = true;
      continue;
    }
    enter = !isComment && !LITERAL.test(name);
    if (enter && cursor.firstChild()) {
      cursor.parent();
      continue;
    }
    if (type.isError || from === to) continue;
    fillUpTo(from);
    if (!isComment) tokens.push({ text: source.slice(from, to), kind: name, from });
    end = to;
  }
  fillUpTo(source.length);
  return tokens;
}

export function isName(token: Token | undefined): token is Token {
  return token !== undefined && /^(r#)?[\p{ID_Start}_$][\p{ID_Continue}$]*$/u.test(token.text);
}

/** The names of `a.b.c` from `start` on, and the place of the token after them. */
export function dottedName(
  tokens: readonly Token[],
  start: number,
): [names: string[], end: number] {
  const names: string[] = [];
  for (let at = start; ; at += 2) {
    const token = tokens[at];
    if (!isName(token)) return [names, Math.max(start, at - 1)];
    names.push(token.text);
    if (tokens[at + 1]?.text !== '.') return [names, at + 1];
  }
}

/** `source` up to the first `end` after the last `wanted`. Most of a file need not be parsed. */
export function headOf(source: string, wanted: RegExp, end: RegExp): string {
  const last = [...source.matchAll(wanted)].at(-1);
  if (!last) return '';
  const length = source.slice(last.index).search(end);
  return length < 0 ? source : source.slice(0, last.index + length + 1);
}
