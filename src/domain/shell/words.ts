import type { HereDoc, SyntaxNode, Word, WordPart } from 'unbash';

import { checkBraceWords, expandBraces } from './braces.js';
import { madeFrom, written, type Arg } from './command.js';

/** What expanding a word needs from the reader of the line. */
export interface Expander {
  /** The last value that the line gave to a variable or a positional parameter. */
  valueOf(name: string): Arg | undefined;
  /** Reads the commands inside `node`, and returns what they print. */
  substitute(node: SyntaxNode): Arg;
  /** Counts text against the limit on expansion. */
  spend(chars: number): void;
}

/** Marks where one word becomes two. No argument can hold this character. */
export const BREAK = '\0';

/** The arguments that a word becomes. */
export function expandWord(word: Word, expander: Expander): Arg[] {
  const { parts } = word;
  if (!parts) {
    expander.spend(word.text.length + 1);
    return [written(word.value)];
  }
  const pieces: Arg[] = [];
  let texts = [''];
  for (const part of parts) {
    const piece = expandPart(part, expander, true);
    pieces.push(piece);
    const choices = part.type === 'BraceExpansion' ? choicesIn(part.text) : [piece.text];
    checkBraceWords(texts.length * choices.length);
    expander.spend(texts.length * choices.length);
    texts = texts.flatMap((text) => choices.map((choice) => text + choice));
  }
  const { origin, from } = madeFrom(pieces, '');
  const isGlob = parts.some(isWildcard);
  for (const text of texts) expander.spend(text.length + 1);
  const split = (text: string): string[] =>
    text.includes(BREAK) ? text.split(BREAK).filter(Boolean) : [text];
  return texts.flatMap(split).map((text) => ({ text, origin, from, isGlob }));
}

/** A word where the shell splits nothing, such as the value of an assignment. */
export function expandWhole(word: Word, expander: Expander): Arg {
  return word.parts ? expandParts(word.parts, expander) : written(word.value);
}

export function expandHereDoc({ body, delimiter }: HereDoc, expander: Expander): Arg {
  if (delimiter?.quoted) return written(body.text);
  if (body.parts) return expandParts(body.parts, expander);
  return written(body.text.replace(/\\([$`\\])|\\\n/g, '$1'));
}

function expandParts(parts: readonly WordPart[], expander: Expander): Arg {
  const pieces = parts.map((part) => expandPart(part, expander, false));
  return madeFrom(pieces, pieces.map(({ text }) => text).join(''));
}

function expandPart(part: WordPart, expander: Expander, splits: boolean): Arg {
  switch (part.type) {
    case 'Literal':
    case 'SingleQuoted':
    case 'AnsiCQuoted':
      return written(part.value);
    case 'DoubleQuoted':
    case 'LocaleString':
      return expandParts(part.parts, expander);
    case 'SimpleExpansion':
    case 'ParameterExpansion':
    case 'CommandExpansion': {
      const value = expansionOf(part, expander);
      expander.spend(value.text.length + value.from.length);
      if (value.text === '' && part.type === 'CommandExpansion') {
        return { ...value, text: part.text };
      }
      const isGuess = value.text !== part.text;
      return splits && isGuess ? { ...value, text: value.text.replace(/\s+/g, BREAK) } : value;
    }
    case 'ProcessSubstitution':
      return { ...expander.substitute(part), text: part.text, origin: 'output' };
    default: {
      const { from } = expander.substitute(part);
      return /[$`]/.test(part.text)
        ? { text: part.text, origin: 'variable', from }
        : written(part.text);
    }
  }
}

type Expansion = Extract<
  WordPart,
  { type: 'SimpleExpansion' | 'ParameterExpansion' | 'CommandExpansion' }
>;

/** A variable stays computed even where its value is known: a branch not taken may have set it. */
function expansionOf(part: Expansion, expander: Expander): Arg {
  if (part.type === 'CommandExpansion') {
    const { text, origin, from } = expander.substitute(part);
    return { text: text.trimEnd(), origin: origin === 'variable' ? origin : 'output', from };
  }
  const isSimple = part.type === 'SimpleExpansion';
  const value = expander.valueOf(isSimple ? part.text.slice(1) : part.parameter);
  if (!value && /^\$(HOME|\{HOME\})$/.test(part.text)) return written(part.text);
  const inner = isSimple ? [] : expander.substitute(part).from;
  const operation = isSimple ? undefined : part.operation;
  const fallback = operation?.type === 'Default' ? operation.operand.value : undefined;
  return {
    text: value?.text ?? (fallback || part.text),
    origin: 'variable',
    from: [...inner, ...(value?.from ?? [])],
  };
}

function choicesIn(braces: string): string[] {
  return expandBraces(braces).map((choice) => choice.replace(/["'\\]/g, ''));
}

function isWildcard({ type, text }: WordPart): boolean {
  return type === 'BraceExpansion' ? /[*?[]/.test(text) : type.endsWith('Glob');
}
