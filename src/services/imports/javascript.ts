import { dirname, join, relative } from 'node:path';

import { parseSync, Visitor, type Argument, type ParseResult } from 'oxc-parser';
import { ResolverFactory } from 'oxc-resolver';

import { WEAK, type Scanner } from './scanner.js';
import type { Sources } from './sources.js';

const RESOLUTION = {
  extensions: ['.ts', '.tsx', '.js', '.jsx', '.mts', '.cts', '.mjs', '.cjs', '.d.ts', '.json'],
  extensionAlias: {
    '.js': ['.js', '.ts', '.tsx', '.d.ts'],
    '.jsx': ['.jsx', '.tsx'],
    '.mjs': ['.mjs', '.mts'],
    '.cjs': ['.cjs', '.cts'],
  },
  conditionNames: ['source', 'import', 'require', 'node', 'default'],
};

type Request = [specifier: string, strength: number];

/** Reads JavaScript and TypeScript: ES modules, `import()` and `require()`. */
export function scanner(sources: Sources): Scanner {
  const { root } = sources;
  const withTsconfig = new ResolverFactory({ ...RESOLUTION, tsconfig: 'auto' });
  // A tsconfig that cannot be loaded fails every request, also those that do not need it.
  const plain = new ResolverFactory(RESOLUTION);
  return (path) => {
    const file = join(root, path);
    const source = sources.read(path);
    const lang = /\.[cm]?js$/.test(path) ? 'jsx' : undefined;
    const parsed = parseSync(path, source, { lang, sourceType: 'unambiguous' });
    const requests = [...declarations(parsed), ...(hasCalls(parsed, source) ? calls(parsed) : [])];
    return requests.flatMap(([specifier, strength]) => {
      const target =
        withTsconfig.resolveFileSync(file, specifier).path ??
        plain.sync(dirname(file), specifier).path;
      return target ? [[relative(root, target), strength] satisfies Request] : [];
    });
  };
}

function declarations({ module }: ParseResult): Request[] {
  const imports = module.staticImports.flatMap(({ moduleRequest, entries }) =>
    (entries.length > 0 ? entries : [{ isType: false }]).map(({ isType }) => ({
      moduleRequest,
      isType,
    })),
  );
  const exports = module.staticExports.flatMap(({ entries }) => entries);
  return [...imports, ...exports].flatMap(({ moduleRequest, isType }) =>
    moduleRequest ? [[moduleRequest.value, isType ? WEAK : 1] satisfies Request] : [],
  );
}

/** Calls are only in the syntax tree, which costs several times the parse to get. */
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
