import type { SyntaxNode } from '@lezer/common';
import { parser } from '@lezer/python';

import { parse } from '../parse.js';
import type { Sources } from '../sources.js';
import { dottedName, headOf, isName, tokensOf, type Token } from '../tokens.js';

export interface Import {
  /** The number of leading dots. */
  level: number;
  module: string[];
  /** What `from` takes, which may be a submodule. */
  name?: string;
  isWeak: boolean;
}

/** Whether `import x` in a package means the `x` beside the file, as far as the file tells. */
export type Dialect = 'implicit' | 'absolute' | 'unknown';

export async function readImports(
  sources: Sources,
  path: string,
): Promise<{ imports: Import[]; dialect: Dialect }> {
  const whole = sources.read(path).replaceAll('\\\n', ' ');
  const source = headOf(whole, /\bimport\b|\bprint +[^ (]/g, /\n *(def|class) /);
  const tree = await parse(parser, source, sources);
  const tokens = tokensOf(tree, source);
  const imports = tokens.flatMap(({ text, from }, at) => {
    if (text !== 'import') return [];
    const isWeak = isDeferred(tree.resolveInner(from, 1), source);
    return statement(tokens, at, source).map((request) => ({ ...request, isWeak }));
  });
  return { imports, dialect: dialectOf(imports, tokens) };
}

/** Reads the statement around the keyword `import`, which is at `keyword`. */
function statement(tokens: Token[], keyword: number, source: string): Omit<Import, 'isWeak'>[] {
  const continuesLine = (at: number): boolean =>
    !source.slice(tokens[at - 1]?.from, tokens[at]?.from).includes('\n');
  const isInPath = (token?: Token): boolean =>
    token !== undefined && !/^(from|import)$/.test(token.text) && (isName(token) || isDots(token));

  let start = keyword;
  while (continuesLine(start) && isInPath(tokens[start - 1])) start--;
  const isBracketed = tokens[keyword + 1]?.text === '(';
  const names: string[][] = [];
  for (let at = keyword + (isBracketed ? 2 : 1); isBracketed || continuesLine(at); at++) {
    const [name, end] = dottedName(tokens, at);
    if (name.length > 0 || tokens[at]?.text === '*') names.push(name);
    at = tokens[end]?.text === 'as' ? end + 2 : end;
    if (tokens[at]?.text !== ',') break;
  }
  if (tokens[start - 1]?.text !== 'from') return names.map((module) => ({ level: 0, module }));

  const path = tokens.slice(start, keyword).map(({ text }) => text);
  const level = path.join('').search(/[^.]|$/);
  const module = path.filter((text) => !text.startsWith('.'));
  return names.map(([name]) => ({ level, module, name }));
}

function isDots({ text }: Token): boolean {
  return text === '.' || text === '...';
}

/** Whether the code at `node` does not run when its module is loaded. */
function isDeferred(node: SyntaxNode | null, source: string): boolean {
  for (; node; node = node.parent) {
    if (node.name === 'FunctionDefinition') return true;
    const test = node.name === 'Body' && node.parent?.name === 'IfStatement' && node.prevSibling;
    if (test && /^(\w+\.)?TYPE_CHECKING$/.test(source.slice(test.from, test.to))) return true;
  }
  return false;
}

function dialectOf(imports: Import[], tokens: Token[]): Dialect {
  const future = imports.filter(({ module }) => module[0] === '__future__');
  if (future.some(({ name }) => name === 'absolute_import' || name === 'annotations')) {
    return 'absolute';
  }
  return tokens.some(({ kind }) => kind === 'print') ? 'implicit' : 'unknown';
}
