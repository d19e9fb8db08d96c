// A task is a package, the files to work on, the plan's flags, and the rules that its result must keep.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';

import { caseNames, commitAll, loadCase, prepare } from '../../examples/case.js';
import { MODERN, TYPED } from './rules.js';

const MODERNIZE = `Modernize the syntax, and keep the behaviour

Leave no \`var\`. Join strings with template literals, not \`+\`. Make an arrow of every function expression that uses neither \`this\` nor \`arguments\`. Use classes where the file's users allow it.`;

const PORT = `Port to strict TypeScript, and keep the behaviour

Replace each .js file with a .ts file, and delete the .js file. JavaScript files go on loading it with \`require\`, so keep the shape of its exports, with \`export =\` where needed. Use no \`any\`, and no @ts-nocheck, @ts-ignore or @ts-expect-error.`;

const TSC =
  'node_modules/.bin/tsc --noEmit --strict --skipLibCheck --target es2020 --lib es2020 --module commonjs';

/** The files that a case's codemod breaks. The codemod still goes first, so the model sees how. */
export const repairOf = (name, spec) => ({
  name,
  goal: MODERNIZE,
  files: spec.failing,
  flags: ['--command', spec.command],
  outputOf: (file) => file,
  rules: MODERN,
  fetch: (folder) => prepare(spec, folder),
});

export const portOf = (name, spec) => ({
  name,
  goal: PORT,
  files: spec.files,
  flags: [
    // {file} follows a rename, so it is the output once the .js file is gone.
    ...['--output', '{dir}/{stem}.ts', '--done-when', 'test -f {output} -a {file} = {output}'],
    ...['--check', `${TSC} {outputs}`],
  ],
  outputOf: (file) => file.replace(/\.js$/, '.ts'),
  rules: TYPED,
  fetch(folder) {
    prepare(spec, folder);
    copyFileSync(new URL('require-ts.cjs', import.meta.url), join(folder, 'require-ts.cjs'));
    commitAll(folder, 'Let the tests load TypeScript');
  },
});

const STRUCTURES = 'bst graph hash_table heap linked_list priority_queue queue stack'.split(' ');

export const TASKS = [
  ...caseNames().map((name) => repairOf(name, loadCase(name))),
  portOf('typescript', {
    package: 'algorithms@0.3.0',
    devDependencies: { mocha: '2.2.5', typescript: '5.9.3' },
    test: 'node_modules/.bin/_mocha --require ./require-ts.cjs --recursive --reporter dot',
    files: ['util/comparator.js', ...STRUCTURES.map((name) => `data_structures/${name}.js`)],
  }),
];
