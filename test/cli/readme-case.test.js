import { join } from 'node:path';

import { expect, test } from 'vitest';

import { git, loadCase, planArguments, prepare } from '../../examples/case.js';
import { ClusterProject, hasNats } from '../support/cluster.js';
import { PROVIDERS } from '../support/model-server.js';
import { Project } from '../support/project.js';
import { addModel, calls, inTurn, leafOf, shell } from '../support/scripted.js';

const spec = loadCase('sql');
const TIMEOUT_MS = 600_000;

/** One run is slow, so the formats share it. `FORMATS=openai` gives a run to one alone. */
const formats = process.env.FORMATS?.split(',') ?? PROVIDERS;

/** It is the codemod's classes that break these files. */
const MENDS = inTurn((request) =>
  calls(shell(spec.command.replace('{file}', leafOf(request)).replace(',class', ''))),
);

/** The place, among the models, of the one that mends a file. Those before it pass the file on. */
const menderOf = (file) => spec.failing.indexOf(file) % formats.length;

/** Runs the case in `project`, checks what each model was asked, and resolves to the tree. */
async function migrate(project, cwd, beforeRun) {
  const servers = [];
  for (const [place, provider] of formats.entries()) {
    const script = (request) =>
      menderOf(leafOf(request)) === place ? MENDS(request) : { status: 400 };
    servers.push(await addModel(project, script, { name: provider, provider }));
  }
  await beforeRun?.();
  const models = formats.flatMap((name) => ['--model', name]);
  const plan = await project.json(...planArguments(spec), ...models, { cwd });

  expect([plan.code, plan.outcome, plan.failures]).toEqual([0, 'applied', []]);
  expect(git(cwd, 'diff', '--name-only', plan.base_commit, 'HEAD').split('\n')).toEqual(
    [...spec.passing, ...spec.failing].sort(),
  );
  for (const [place, { requests }] of servers.entries()) {
    expect(new Set(requests.map(({ format }) => format))).toEqual(new Set([formats[place]]));
    expect([...new Set(requests.map(leafOf))].sort()).toEqual(
      spec.failing.filter((file) => menderOf(file) >= place),
    );
  }
  // A model that made no change does not stand between the codemod and the one that mends.
  for (const file of spec.failing) {
    const { text } = servers[menderOf(file)].requests.find((request) => leafOf(request) === file)
      .messages[0];
    const inTag = (tag) => new RegExp(`<${tag}>([^]*?)</${tag}>`).exec(text)?.[1];
    expect(inTag('output')).toContain(spec.causes[file]);
    expect(inTag('diff')).toContain(`+++ b/${file}`);
    expect(inTag('diff')).toMatch(/^\+class \w+/m);
  }
  const tree = git(cwd, 'rev-parse', 'HEAD^{tree}');
  git(cwd, 'reset', '--quiet', '--hard', plan.base_commit);
  return tree;
}

test(
  'the codemod goes first and a model of each wire format gets what it broke, embedded and on 3 nodes alike',
  async () => {
    const project = new Project(null);
    const cwd = join(project.scratch, 'sql');
    prepare(spec, cwd);
    const embedded = await migrate(project, cwd);
    if (!hasNats) return;

    const cluster = await ClusterProject.open(null, { nodes: 0 });
    const startNodes = () => Promise.all([1, 2, 3].map(() => cluster.addNode({ slots: 1 })));
    expect(await migrate(cluster, cwd, startNodes)).toBe(embedded);
    for (const { result } of cluster.nodes) expect(result.stderr).toMatch(/ lib\/\S+ {2}done/);
  },
  TIMEOUT_MS,
);
