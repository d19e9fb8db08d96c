import { parseSync, Visitor, type Argument, type ParseResult } from 'oxc-parser';

import { sum } from '../../../domain/collections.js';
import { WEAK } from '../scanner.js';

export type Request = [specifier: string, strength: number];

/** Every request has one of these. An export of a name counts, since the name may be an import's. */
const MAY_REQUEST =
  /\b(?:import\b|require\b|from(?=\s*['"])|export\b(?! (?:default |declare |abstract |async )*(?:(?:function|class|const|let|var|interface|enum)\b|type \w)))/g;
const STATEMENT_END = /(?:;|['"]\)?)\n/g;

/** What a file asks for: by ES modules, `import()` and `require()`. */
export function requestsIn(path: string, source: string): Request[] {
  const head = headOf(source);
  if (head === '') return [];
  let parsed = parse(path, head);
  if (head !== source && parsed.errors.length > 0) parsed = parse(path, source);
  const declared = declarations(parsed);
  return hasCalls(parsed, head) ? [...declared, ...calls(parsed)] : declared;
}

/** `source` up to the end of its last request, as far as that can be told without parsing. */
function headOf(source: string): string {
  let last = -1;
  while (MAY_REQUEST.test(source)) last = MAY_REQUEST.lastIndex;
  if (last < 0) return '';
  // A cut inside a block or a comment would only cost a second parse.
  if (/\s/.test(source.charAt(source.lastIndexOf('\n', last - 1) + 1))) return source;
  STATEMENT_END.lastIndex = last;
  return STATEMENT_END.test(source) ? source.slice(0, STATEMENT_END.lastIndex) : source;
}

function parse(path: string, source: string): ParseResult {
  const lang = /\.[cm]?js$/.test(path) ? 'jsx' : undefined;
  try {
    return parseSync(path, source, { lang, sourceType: 'unambiguous', rawTransfer: true });
  } catch {
    // Raw transfer takes less than half the time. It fails on some platforms, under a limit on the
    // address space, and on expressions that are nested thousands deep.
    return parseSync(path, source, { lang, sourceType: 'unambiguous' });
  }
}

function declarations({ module }: ParseResult): Request[] {
  const requests: Request[] = [];
  for (const { moduleRequest, entries } of module.staticImports) {
    const strength = entries.length > 0 ? sum(entries, strengthOf) : 1;
    requests.push([moduleRequest.value, strength]);
  }
  for (const { entries } of module.staticExports) {
    for (const entry of entries)
      if (entry.moduleRequest) requests.push([entry.moduleRequest.value, strengthOf(entry)]);
  }
  return requests;
}

const strengthOf = ({ isType }: { isType: boolean }): number => (isType ? WEAK : 1);

/** Calls are only in the syntax tree, which is slow to walk. */
function hasCalls({ module }: ParseResult, source: string): boolean {
  return module.dynamicImports.length > 0 || source.includes('require');
}

function calls({ program }: ParseResult): Request[] {
  const requests: Request[] = [];
  const add = (argument: Argument | undefined, strength: number): void => {
    if (argument?.type === 'Literal') requests.push([String(argument.value), strength]);
  };
  new Visitor({
    CallExpression({ callee, arguments: [first] }) {
      if (callee.type === 'Identifier' && callee.name === 'require') add(first, 1);
    },
    ImportExpression: ({ source }) => add(source, WEAK),
    TSExternalModuleReference: ({ expression }) => add(expression, 1),
  }).visit(program);
  return requests;
}
