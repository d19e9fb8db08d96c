// What a file has to be, besides accepted by its plan, for the work on it to count as done.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { Linter } from 'eslint';
import typescript from 'typescript-eslint';

import { git } from '../../examples/case.js';

const COULD_BE_ARROW =
  'FunctionExpression:not(MethodDefinition > *, Property[method=true] > *, Property[kind!="init"] > *)' +
  ':not(:has(ThisExpression, Identifier[name="arguments"]))';

export const MODERN = {
  rules: {
    'no-var': 'error',
    'prefer-template': 'error',
    'no-restricted-syntax': [
      'error',
      { selector: COULD_BE_ARROW, message: 'This function could be an arrow.' },
    ],
  },
};

export const TYPED = {
  languageOptions: { parser: typescript.parser },
  plugins: { ts: typescript.plugin },
  rules: {
    'ts/no-explicit-any': 'error',
    'ts/ban-ts-comment': ['error', { 'ts-expect-error': true }],
  },
};

const ALWAYS = {
  files: ['**/*.js', '**/*.ts'],
  // A comment must not be able to turn a rule off.
  linterOptions: { noInlineConfig: true },
  // A module that exits as it loads makes any suite pass.
  rules: { 'no-process-exit': 'error' },
};

/** Why the work on `file` is no pass, or null. Nothing that the model wrote is run here. */
export function faultOf({ outputOf, rules }, file, { folder, base }) {
  const output = outputOf(file);
  const has = (path) => existsSync(join(folder, path));
  if (!git(folder, 'diff', '--name-only', base, 'HEAD', '--', file, output))
    return 'No change was applied.';
  if (!has(output)) return `There is no ${output}.`;
  if (output !== file && has(file)) return `It is still there, beside ${output}.`;
  const text = readFileSync(join(folder, output), 'utf8');
  const error = new Linter()
    .verify(text, [ALWAYS, rules], output)
    .find(({ severity }) => severity === 2);
  return error ? `Line ${error.line}: ${error.message}` : null;
}
