import type { SyntaxNode } from '@lezer/common';
import { parser } from '@lezer/go';

import { parse } from '../parse.js';
import type { Sources } from '../sources.js';
import { isName, tokensOf, type Token } from '../tokens.js';

const DECLARATION = /^(func|type|var|const)$/;

export interface Outline {
  packageName: string;
  imports: { path: string; alias?: string }[];
  /** Its top-level names. */
  declared: string[];
  /** The names that it uses and declares nowhere, not even as a local. */
  free: string[];
  /** For each `x`, the names in `x.Name`. */
  selected: Map<string, Set<string>>;
}

export async function readOutline(sources: Sources, path: string): Promise<Outline> {
  const source = sources.read(path);
  const tree = await parse(parser, source, sources);
  const tokens = tokensOf(tree, source);
  const defined = new Set(tokens.filter(({ kind }) => kind === 'DefName').map(({ text }) => text));
  // Where the parser has lost its way, gofmt's layout still tells what is at the top level.
  const unindented = tokens.flatMap(({ text, from }, at) => {
    const name = source[from - 1] === '\n' && DECLARATION.test(text) ? tokens[at + 1] : undefined;
    return isName(name) ? [name.text] : [];
  });
  const parsed = definitions(tree.topNode).map(({ from, to }) => source.slice(from, to));
  const free = new Set<string>();
  const selected = new Map<string, Set<string>>();
  for (const [at, { kind, text }] of tokens.entries()) {
    if ((kind !== 'VariableName' && kind !== 'TypeName') || tokens[at - 1]?.text === '.') continue;
    if (!defined.has(text) && !isKey(tokens, at)) free.add(text);
    const name = tokens[at + 1]?.text === '.' ? tokens[at + 2] : undefined;
    if (isName(name)) selected.set(text, (selected.get(text) ?? new Set()).add(name.text));
  }
  // A copy, since a slice of a string keeps the whole source in memory.
  return structuredClone({
    packageName: tokens[tokens.findIndex(({ text }) => text === 'package') + 1]?.text ?? '',
    imports: tokens.flatMap(({ text }, at) => (text === 'import' ? specs(tokens, at + 1) : [])),
    declared: [...new Set([...parsed, ...unindented])],
    free: [...free],
    selected,
  });
}

/** The `Name` of `T{Name: 1}` is nearly always a field. */
function isKey(tokens: Token[], at: number): boolean {
  return tokens[at + 1]?.text === ':' && /^[{,]$/.test(tokens[at - 1]?.text ?? '');
}

function specs(tokens: Token[], start: number): Outline['imports'] {
  const isList = tokens[start]?.text === '(';
  const found: Outline['imports'] = [];
  for (let at = isList ? start + 1 : start; ; at++) {
    if (tokens[at]?.text === ';') at++;
    if (tokens[at]?.text === 'import') return found;
    const alias = isName(tokens[at]) || tokens[at]?.text === '.' ? tokens[at++]?.text : undefined;
    const path = tokens[at];
    if (path?.kind !== 'String') return found;
    found.push({ path: path.text.slice(1, -1), alias });
    if (!isList) return found;
  }
}

function definitions(parent: SyntaxNode): SyntaxNode[] {
  const found: SyntaxNode[][] = [];
  for (let node = parent.firstChild; node; node = node.nextSibling) {
    // A `:=` is at the top level only where the parser has lost its way.
    if (node.name === 'DefName' && parent.name !== 'VarDecl') found.push([node]);
    else if (/^((Function|Var|Const|Type)(Decl|Spec)|SpecList)$/.test(node.name)) {
      found.push(definitions(node));
    }
  }
  return found.flat();
}
