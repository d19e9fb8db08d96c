import type { Tree } from '@lezer/common';
import { parser } from '@lezer/cpp';

import { parse } from '../parse.js';
import type { Sources } from '../sources.js';
import { headOf } from '../tokens.js';

const DIRECTIVE =
  /#(?<=(?:^|\*\/)[ \t]*#)[ \t]*(?:include(?:_next)?|import)[ \t]*(?:\/\*.*?\*\/[ \t]*)?(?:"(.+?)"|<(.+?)>)/gm;

export interface Include {
  name: string;
  isQuoted: boolean;
}

export async function readIncludes(sources: Sources, path: string): Promise<Include[]> {
  const whole = sources.read(path).replaceAll('\\\n', '');
  const source = withinGrammar(headOf(whole, /#[ \t]*(include|import)/g, /\n/));
  const tree = await parse(parser, source, sources);
  // Next to macros the grammar loses directives, so it is only asked what is a comment or a string.
  return [...source.matchAll(DIRECTIVE)]
    .filter(({ index }) => isCode(tree, source, index))
    .map(([, quoted, angled = '']) => ({
      name: (quoted ?? angled).replace(/\\+/g, '/'),
      isQuoted: quoted !== undefined,
    }));
}

function isCode(tree: Tree, source: string, position: number): boolean {
  const { name, from } = tree.resolveInner(position, 1);
  // To get past an error, the parser may assume the start of a comment that is not there.
  if (name === 'BlockComment') return !source.slice(from, position).includes('/*');
  return !/(Comment|String)$/.test(name);
}

/** The grammar would start a comment at the `/*` in a macro's string. */
function withinGrammar(source: string): string {
  return source.replace(/^[ \t]*#[ \t]*(define|error|warning|pragma)\b.*/gm, (line) =>
    line.replace(/\/\*.*?(?:\*\/|$)|'(?:\\.|[^\\'])'|"(?:\\.|[^\\"])*"?/g, (part) =>
      part.startsWith('"') ? part.replaceAll('/*', '/ *') : part,
    ),
  );
}
