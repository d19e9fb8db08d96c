import { expect, test } from 'vitest';

import { Repository } from '#dist/services/git/repository.js';

import { Project } from '../support/project.js';

async function setUp() {
  const project = new Project({ a: 'a\n', b: 'b\n' });
  const repository = await Repository.open(project.root, project.env);
  const change = (base, files) => {
    project.git('switch', '--quiet', '--detach', base);
    return { base, commit: project.commit(files) };
  };
  return {
    project,
    change,
    compose: (...entries) => repository.compose('plan', project.base, entries),
  };
}

test('a change does not bring back the one that it was built on', async () => {
  const { project, change, compose } = await setUp();
  const first = change(project.base, { a: 'first\n', b: `first${'\n'.repeat(9)}` });
  const second = change(first.commit, { c: 'second\n' });
  expect(project.changed((await compose(second)).head)).toEqual(['c']);
});

test('changes on different bases keep their order, and a conflict leaves the others in', async () => {
  const { project, change, compose } = await setUp();
  const first = change(project.base, { a: 'first\n' });
  const [rival, onTop] = [
    change(project.base, { a: 'rival\n' }),
    change(first.commit, { a: 'first\nmore\n' }),
  ];
  const { head, merged, conflicts } = await compose(first, rival, onTop);
  expect({ merged, conflicts }).toEqual({
    merged: [first, onTop],
    conflicts: [{ entry: rival, path: 'a' }],
  });
  expect(project.git('show', `${head}:a`)).toBe('first\nmore');
});

test('a file and a folder of one name conflict', async () => {
  const { project, change, compose } = await setUp();
  const { conflicts } = await compose(
    change(project.base, { x: '' }),
    change(project.base, { 'x/y': '' }),
  );
  expect(conflicts).toHaveLength(1);
});
