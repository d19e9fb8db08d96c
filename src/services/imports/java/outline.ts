import { posix } from 'node:path';

import { parser } from '@lezer/java';

import { must } from '../../../domain/collections.js';
import { parse } from '../parse.js';
import type { Sources } from '../sources.js';
import { dottedName, isName, tokensOf, type Token } from '../tokens.js';

export interface Outline {
  /** The package's name and a dot, or '' in the default package. */
  prefix: string;
  topLevelTypes: Set<string>;
  /** Names that the file declares or imports one by one, which hide those of packages. */
  ownNames: Set<string>;
  imports: string[];
  wildcards: string[];
  /** Every name in the code, with those that follow it after dots. */
  mentions: Set<string>;
}

export async function readOutline(sources: Sources, path: string): Promise<Outline> {
  const source = sources.read(path);
  const outline = outlineOf(tokensOf(await parse(parser, source, sources), source));
  // After a syntax error the braces may not tell what is at the top level.
  const namesake = posix.basename(path, '.java');
  if (outline.ownNames.has(namesake)) outline.topLevelTypes.add(namesake);
  // A copy, since a slice of a string keeps the whole source in memory.
  return structuredClone(outline);
}

function outlineOf(tokens: Token[]): Outline {
  const outline: Outline = {
    prefix: '',
    topLevelTypes: new Set(),
    ownNames: new Set(),
    imports: [],
    wildcards: [],
    mentions: new Set(),
  };
  let depth = 0;
  for (let at = 0; at < tokens.length; at++) {
    const { text } = must(tokens[at]);
    const next = tokens[at + 1];
    if (text === '{') depth++;
    else if (text === '}') depth--;
    else if (text === 'package' || text === 'import') {
      const [names, end] = dottedName(tokens, at + (next?.text === 'static' ? 2 : 1));
      if (text === 'package') outline.prefix = `${names.join('.')}.`;
      else if (tokens[end + 1]?.text === '*') outline.wildcards.push(names.join('.'));
      else {
        outline.imports.push(names.join('.'));
        outline.ownNames.add(names.at(-1) ?? '');
      }
      at = end - 1;
    } else if (/^(class|interface|enum|record)$/.test(text) && isName(next)) {
      outline.ownNames.add(next.text);
      if (depth === 0) outline.topLevelTypes.add(next.text);
    } else if (isName(tokens[at]) && tokens[at - 1]?.text !== '.') {
      const [names, end] = dottedName(tokens, at);
      outline.mentions.add(names.join('.'));
      at = end - 1;
    }
  }
  return outline;
}
