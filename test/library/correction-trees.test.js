// A correction costs its subtree, and gives what a fresh plan would. Runs are counted by the worker itself.
import { posix } from 'node:path';

import fc from 'fast-check';
import { expect, test } from 'vitest';

import { leavesOf, NOTE, numbered, Project } from '../support/project.js';

const range = (length) => Array.from({ length }, (_, n) => n);
const treeOf = (project) => project.git('rev-parse', 'HEAD^{tree}');
const nodesOf = (node) => [node, ...(node.children ?? []).flatMap(nodesOf)];

/** The worker of a plan that had the corrected choice from the start. */
const choosing = (work, corrected) =>
  `case {file} in ${corrected.join('|')}) ${work('new')} ;; *) ${work('old')} ;; esac`;

test('on 4 levels and 200 leaves, correcting a group runs exactly its leaves', async () => {
  const folders = range(40).map((n) => `a${n % 2}/b${(n >> 1) % 4}/c${n >> 3}/`);
  const files = Object.assign({}, ...folders.map((folder) => numbered(5, folder)));
  const group = Object.keys(files).filter((path) => path.startsWith('a1/b2/'));
  const work = (choice) => `${NOTE}; echo ${choice} >> {file}`;
  const [project, fresh] = [new Project(files), new Project(files)];
  const validate = ['--validate', '! git grep --quiet broken'];

  const first = await project.run(work('old'), ...validate, '--no-apply');
  expect(first.execution_metrics.max_depth).toBe(4);
  expect([first.leaves.total, project.ran.length, group.length]).toEqual([200, 200, 25]);

  const correct = ['plan', 'correct', first.id, 'a1/b2', '--command', work('new')];
  const preview = await project.json(...correct, '--dry-run');
  expect(preview.redone.map(({ title }) => title).sort()).toEqual(group.sort());
  expect([preview.kept.length, project.ran.length]).toEqual([175, 200]);

  await project.agents(...correct);
  expect(await project.json('plan', 'apply', first.id)).toMatchObject({ outcome: 'applied' });
  expect(project.notes('ran').slice(200).sort()).toEqual(group);
  await fresh.run(choosing(work, group), ...validate);
  expect(treeOf(project)).toBe(treeOf(fresh));
});

/** A file that `copies` from its imports notes what it saw there, and is wrong once they change. */
const SCRIPTS = {
  'seen.sh': `cat $(sed -n 's|^// copies ||p' "$1") </dev/null | cksum\n`,
  'work.sh': `echo "// $1, and saw $(sh seen.sh "$2")" >> "$2"\n`,
  'check.sh': `for file; do
  ! grep -q ', and saw' "$file" || grep -q ", and saw $(sh seen.sh "$file")$" "$file" || { echo "$file"; exit 1; }
done\n`,
};

const sources = fc
  .array(
    fc.record({
      folders: fc.array(fc.constantFrom('x', 'y'), { maxLength: 3 }),
      imports: fc.array(fc.nat(), { maxLength: 2 }),
      copies: fc.boolean(),
    }),
    { minLength: 4, maxLength: 12, size: 'max' },
  )
  .map((drawn) => {
    const pathOf = (n) => posix.join(...drawn[n].folders, `f${n}.js`);
    return drawn.map(({ imports, copies }, n) => ({
      path: pathOf(n),
      imports: n === 0 ? [] : imports.map((any) => pathOf(any % n)),
      copies,
    }));
  });

function textOf({ path, imports, copies }) {
  const lines = imports.map((other) => `import './${posix.relative(posix.dirname(path), other)}';`);
  return `${[...lines, `// ${path}`, copies ? `// copies ${imports.join(' ')}` : ''].join('\n')}\n`;
}

test('so it does for any tree, dependencies and target, with the dependents that no longer pass', async () => {
  const work = (choice) => `${NOTE}; sh work.sh ${choice} {file}`;
  const validations = fc.constantFrom(
    { run: 'sh check.sh {file}', when: 'leaf' },
    { run: 'sh check.sh {files}', when: 'leaf' },
    { run: "sh check.sh $(git ls-files '*.js')", when: 'merge' },
  );
  const seen = new Set();
  const holds = async (modules, validation, pick) => {
    const files = Object.fromEntries(modules.map((module) => [module.path, textOf(module)]));
    const [project, fresh] = [0, 1].map(() => new Project({ ...SCRIPTS, ...files }));
    const settingsOf = (run) => ({
      scope: { include: ['**/*.js'], order: 'dependencies' },
      workers: [{ run }],
      validations: [validation],
    });
    const { plans } = project.runtime;
    const { id } = await plans.run('The goal', { settings: settingsOf(work('old')), apply: false });
    const nodes = nodesOf(await plans.tree(id)).slice(1);
    const target = nodes[pick % nodes.length];
    const corrected = leavesOf(target).flatMap((leaf) => leaf.files);
    const due = new Set(corrected);
    for (const { path, imports, copies } of modules) {
      if (due.has(path) || !imports.some((other) => due.has(other))) continue;
      seen.add(copies ? 'a dependent that breaks' : 'a dependent that holds');
      if (copies) due.add(path);
    }
    seen.add(`a ${target.kind}`);

    const settings = { workers: [{ run: work('new') }] };
    await plans.correct(id, target.id, { settings });
    expect(await plans.apply(id)).toMatchObject({ outcome: 'applied' });
    expect(project.notes('ran').slice(modules.length).sort()).toEqual([...due].sort());
    await fresh.runtime.plans.run('The goal', { settings: settingsOf(choosing(work, corrected)) });
    expect(treeOf(project)).toBe(treeOf(fresh));
  };
  await fc.assert(fc.asyncProperty(sources, validations, fc.nat(), holds), {
    seed: 1,
    numRuns: Number(process.env.RUNS ?? 8),
    endOnFailure: true,
  });
  expect(seen.size).toBe(4);
}, 600_000);
