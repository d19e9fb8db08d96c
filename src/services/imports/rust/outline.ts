import { parser } from '@lezer/rust';

import { must } from '../../../domain/collections.js';
import { parse } from '../parse.js';
import type { Sources } from '../sources.js';
import { isName, tokensOf, type Token } from '../tokens.js';

/** Deeper `use` trees and inline modules than this are not followed. */
const MAX_NESTING = 32;
/** Where an unfinished `use` ends. */
const ITEM = /^(mod|use)$/;
/** What can stand before a path that starts with `::`. */
const KEYWORD = /^(as|const|dyn|for|if|impl|in|let|match|mut|return|where|while)$/;

export interface Path {
  /** A leading `::` is an empty first name. */
  names: string[];
  isUse: boolean;
}

/** What a file or an inline module says about other modules. */
export interface Outline {
  /** `places` are from `#[path]`. Only an inline module has a `body`. */
  modules: { name: string; places: string[]; body?: Outline }[];
  /** The names that `use` brings in. */
  aliases: Map<string, Path>;
  paths: Map<string, Path>;
}

const emptyOutline = (): Outline => ({ modules: [], aliases: new Map(), paths: new Map() });
const nameOf = ({ text }: Token): string => text.replace(/^r#|^\$(?=crate$)/, '');

export async function readOutline(sources: Sources, path: string): Promise<Outline> {
  const source = sources.read(path);
  const tokens = tokensOf(await parse(parser, source, sources), source);
  const file = emptyOutline();
  const open = [{ outline: file, depth: -Infinity }];
  let depth = 0;
  let places: string[] = [];
  for (let at = 0; at < tokens.length; at++) {
    const { outline } = must(open.at(-1));
    const [{ text }, next, after] = [must(tokens[at]), tokens[at + 1], tokens[at + 2]];
    if (text === '{') depth++;
    if (text === '}' && --depth === open.at(-1)?.depth) open.pop();
    if (text === '{' || text === '}' || text === ';') places = [];
    else if (text === 'path' && next?.text === '=' && after?.kind.endsWith('String')) {
      places.push(after.text.replace(/^r?#*"|"#*$/g, ''));
    } else if (text === 'mod' && isName(next)) {
      const body = after?.text === '{' ? emptyOutline() : undefined;
      outline.modules.push({ name: nameOf(next), places, body });
      if (body && open.length < MAX_NESTING) open.push({ outline: body, depth });
    } else if (text === 'use') at = readUse(tokens, at + 1, [], outline) - 1;
    else if (text === 'extern' && next?.text === 'crate')
      at = readUse(tokens, at + 2, [''], outline) - 1;
    else if (next?.text === '::' && isName(tokens[at]) && !KEYWORD.test(text)) {
      const [names, end] = readNames(tokens, at);
      // In `Vec::<T>::new` and `<T as U>::x`, what follows the `>` is no path of its own.
      const isGlobal = tokens[at - 1]?.text === '::';
      if (!isGlobal || tokens[at - 2]?.text !== '>') {
        addPath(outline, { names: isGlobal ? ['', ...names] : names, isUse: false });
      }
      at = end - 1;
    }
  }
  // A copy, since a slice of a string keeps the whole source in memory.
  return structuredClone(file);
}

/** Reads `a::b::`, and returns the place of the token after it. */
function readNames(tokens: Token[], start: number): [names: string[], end: number] {
  const names: string[] = [];
  let at = start;
  for (let token = tokens[at]; isName(token) && !ITEM.test(token.text); token = tokens[++at]) {
    names.push(nameOf(token));
    if (tokens[++at]?.text !== '::') break;
  }
  return [names, at];
}

/** Reads a `use` tree, and returns the place of the token after it. */
function readUse(
  tokens: Token[],
  start: number,
  prefix: string[],
  into: Outline,
  depth = 0,
): number {
  const isGlobal = tokens[start]?.text === '::';
  const [own, end] = readNames(tokens, isGlobal ? start + 1 : start);
  const names = [...prefix, ...(isGlobal ? [''] : []), ...own];
  if (tokens[end]?.text === '{' && depth < MAX_NESTING) {
    let at = end;
    do at = readUse(tokens, at + 1, names, into, depth + 1);
    while (tokens[at]?.text === ',');
    return tokens[at]?.text === '}' ? at + 1 : at;
  }
  const isGlob = tokens[end]?.text === '*';
  if (own.length === 0 && !isGlob) return end;
  const path = { names, isUse: true };
  addPath(into, path);
  if (isGlob) return end + 1;
  const renamed = tokens[end]?.text === 'as' ? tokens[end + 1] : undefined;
  const alias = renamed ? nameOf(renamed) : names.findLast((name) => name !== 'self');
  if (alias && !into.aliases.has(alias)) into.aliases.set(alias, path);
  return renamed ? end + 2 : end;
}

function addPath({ paths }: Outline, path: Path): void {
  paths.set(`${path.isUse} ${path.names.join('::')}`, path);
}
