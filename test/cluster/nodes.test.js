import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';

import { describe, expect, onTestFinished, test } from 'vitest';

import { PROTOCOL } from '#dist/domain/cluster/jobs.js';
import { chooseStores } from '#dist/services/cluster/stores.js';

import { ClusterProject, hasNats, HERE, storedIn } from '../support/cluster.js';
import { EDIT, GATE, NOTE, numbered, until } from '../support/project.js';
import {
  addModel,
  call,
  calls,
  EDITS,
  factsOf,
  inTurn,
  isResumed,
  leafOf,
  runModel,
  shell,
  write,
} from '../support/scripted.js';

/** All that the server has on its disk. */
function storeOf({ servers: [{ file }] }) {
  const entries = fs.readdirSync(dirname(file), { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile());
  return files
    .map(({ parentPath, name }) => fs.readFileSync(join(parentPath, name), 'latin1'))
    .join();
}

async function objectsOf(project) {
  const store = await (await project.client()).jetstream().views.os('AGENTS_OBJECTS');
  return (await store.list()).map(({ name }) => name);
}

describe.runIf(hasNats)('a node', () => {
  test('says which side to upgrade, where a host speaks another protocol', async () => {
    const project = await ClusterProject.open(numbered(1), { nodes: 1 });
    const stores = chooseStores({ home: project.home, cwd: project.root, env: project.env });
    onTestFinished(stores.close);
    const { queue } = await stores.cluster();
    const advice = { [PROTOCOL - 1]: 'its host', [PROTOCOL + 1]: 'this node' };
    for (const [protocol, side] of Object.entries(advice)) {
      await queue.offer('attempt', {
        protocol: Number(protocol),
        session: 's',
        plan: `p${protocol}`,
        fence: 1,
        job: 1,
      });
      const line = `protocol ${protocol}, and this node ${PROTOCOL}. Upgrade ${side}`;
      await until(() => project.nodes[0].result.stderr.includes(line));
    }
  });

  test('of another protocol is named by the plan that waits for it, and by doctor', async () => {
    const project = await ClusterProject.open(numbered(1), { nodes: 0 });
    const client = await project.client();
    let protocol = PROTOCOL - 1;
    client.subscribe('agents.nodes', {
      callback: (_, call) =>
        call.respond(JSON.stringify({ name: 'odd', slots: 1, busy: 0, protocol })),
    });
    await client.flush();
    const host = project.start('run', 'Goal', '--command', EDIT, '--files', '*.txt');
    const line = `none of its jobs: odd (protocol ${protocol}). Upgrade those nodes.`;
    await until(() => host.result.stderr.includes(line));

    protocol = PROTOCOL + 1;
    // A roll call waits only so long for its answers.
    const hint = 'Upgrade this machine, and resume its plans.';
    await until(async () => (await project.runtime.doctor()).some((one) => one.hint === hint));
    const { name } = await project.addNode();
    expect((await host.done).code).toBe(0);
    await expect
      .poll(project.runtime.nodes.list, { timeout: 90_000 })
      .toContainEqual({ name, slots: 2, busy: 0, protocol: PROTOCOL });
  });

  test('gets commits as git bundles that are incremental after the first', async () => {
    const files = { ...numbered(3), 'large.bin': randomBytes(200_000) };
    const project = await ClusterProject.open(files, { init: ['--object-format=sha256'] });
    project.git('tag', '--annotate', '--message', 'one', 'v1');
    const plan = await project.run(`git describe > {file}`, '--validate', 'true');
    expect([plan.outcome, project.read('f0.txt')]).toEqual([
      'applied',
      expect.stringMatching(/^v1/),
    ]);

    const [first, ...later] = (await storedIn(await project.client(), 'AGENTS_COMMITS')).map(
      (message) => message.json(),
    );
    expect(first).toMatchObject({
      commits: [project.base],
      bundle: { objects: [expect.any(String)] },
    });
    expect(later.length).toBeGreaterThan(3);
    const path = join(project.scratch, 'bundle');
    for (const { bundle, commits } of later) {
      fs.writeFileSync(path, bundle.inline, 'base64');
      expect(fs.statSync(path).size).toBeLessThan(2000);
      expect(project.git('bundle', 'unbundle', path)).toContain(commits[0]);
    }

    await project.runtime.plans.prune();
    expect(await objectsOf(project)).toEqual([]);
    expect(await storedIn(await project.client(), 'AGENTS_COMMITS')).toEqual([]);
    expect((await project.runtime.plans.undo(plan.id)).undo_commit).toBe(project.head);
  });

  test('gets the dependencies and ignore rules once, and no file of secrets', async () => {
    const project = await ClusterProject.open({ ...numbered(2), 'lib/own': 'own\n' }, { nodes: 2 });
    const other = project.elsewhere();
    project.write({
      '.git/info/exclude': 'node_modules\n.env\n*.log\n',
      'node_modules/tool/run': '#!/bin/sh\necho tool\n',
      'node_modules/tool/bulk': randomBytes(100_000),
      'node_modules/tool/.npmrc': 'token=a-secret-in-a-package',
      '.env': 'KEY=a-secret-in-the-checkout',
    });
    fs.chmodSync(project.path('node_modules/tool/run'), 0o755);
    for (const { env, root } of [project, other]) env.PATH += `:${root}/node_modules/tool`;
    fs.symlinkSync(project.path('lib'), project.path('node_modules/own'));
    const check = `[ "$(run)" = tool ] && [ ! -e .env ] && [ ! -e node_modules/tool/.npmrc ]`;
    const plan = await project.run(
      `${check} && cat node_modules/own/own >> {file} && touch stray.log`,
      ...['--validate', check, '--pilot', '1', '--set', 'workspace.dependencies=.env'],
    );
    expect(plan.stderr).toContain('.env may hold secrets, so nodes do not get it.');
    const sent = await objectsOf(project);
    expect(sent).toHaveLength(1);

    // The clone has none of those dependencies.
    other.write({ '.git/info/exclude': '*.log\n.venv\n', '.venv/other': '' });
    expect((await other.json('plan', 'resume', plan.id)).outcome).toBe('applied');
    expect([other.changed(), other.read('f1.txt')]).toEqual([['f0.txt', 'f1.txt'], '1\nown\n']);
    expect(await objectsOf(project)).toEqual(sent);
    expect(storeOf(project)).not.toContain('a-secret-in');
  });

  test('builds the dependencies itself with workspace.setup, from a shallow clone too', async () => {
    const project = await ClusterProject.open({ ...numbered(2), '.gitignore': 'node_modules\n' });
    project.commit({ second: '' });
    const shallow = project.elsewhere({ clone: false });
    shallow.git('clone', '--quiet', '--depth=1', `file://${project.root}`, '.');
    shallow.write({ 'node_modules/mine': randomBytes(100_000) });
    const setup = 'mkdir node_modules; echo "$PWD" > node_modules/built';
    const work = '[ ! -e node_modules/mine ] && git log --oneline && cp node_modules/built {file}';
    const { id } = await shallow.run(work, '--set', `workspace.setup=${setup}`, '--pilot', '1');
    project.nodes[0].child.kill('SIGTERM');
    await project.nodes[0].done;
    const { folder } = await project.addNode();
    expect((await project.json('plan', 'resume', id)).outcome).toBe('applied');
    expect(project.read('f0.txt') + project.read('f1.txt')).toContain(folder);
    expect(await objectsOf(project)).toEqual([]);
  });

  test('that cannot begin its jobs leaves them to another', async () => {
    const project = await ClusterProject.open(numbered(4), { nodes: 0 });
    const { name } = await project.addNode({ env: { TMPDIR: join(project.scratch, 'absent') } });
    const host = project.start('run', 'Goal', '--files', '*.txt', '--command', EDIT);
    await until(() => host.result.stderr.includes(`Node ${name} cannot work for this plan`));
    await project.addNode();
    expect([(await host.done).code, project.changed().length]).toEqual([0, 4]);
  });

  test('calls models with its own key, which is never stored', async () => {
    const project = await ClusterProject.open(numbered(2), { nodes: 0 });
    const server = await addModel(project, EDITS, { provider: 'anthropic' });
    const [variable] = Object.keys(server.env);
    const key = project.env[variable];
    delete project.env[variable];
    const keyless = await project.addNode();
    const refused = await runModel(project);
    expect(refused.reason).toMatch(new RegExp(`^On node ${keyless.name}: .*${variable}`));
    keyless.child.kill('SIGTERM');
    await keyless.done;

    const token = 'a-token-of-the-node-1234';
    await project.addNode({ env: { [variable]: key, DEPLOY_TOKEN: token } });
    expect((await project.runtime.plans.resume(refused.id)).outcome).toBe('applied');
    const told = await project.run(
      'echo "$DEPLOY_TOKEN"; exit 1',
      '--set',
      'sandbox.env=DEPLOY_TOKEN',
    );
    expect(told.failures[0].output).toBe('[withheld: DEPLOY_TOKEN]');
    for (const secret of [key, token]) expect(storeOf(project)).not.toContain(secret);
  });

  test('reserves from the one ledger, so that no number of nodes passes a cap', async () => {
    const project = await ClusterProject.open(numbered(8), { nodes: 0 });
    const server = await addModel(project, () => calls(call('file_list', {})));
    await Promise.all([project.addNode({ slots: 4 }), project.addNode({ slots: 4 })]);
    const limit = 40_000;
    const plan = await runModel(project, { guards: { budget: { max_llm_tokens: limit } } });
    expect(plan.guard_violations[0]).toMatchObject({ guard: 'budget.max_llm_tokens', limit });
    expect(plan.execution_metrics.llm_tokens).toBeLessThanOrEqual(limit);
    expect(new Set(server.requests.map(leafOf)).size).toBeGreaterThan(1);
    const reserved = await factsOf(project, plan.id, 'BUDGET_RESERVED');
    expect(reserved.filter(({ tool }) => tool === null).length).toBeGreaterThanOrEqual(
      server.requests.length,
    );
  });

  test('applies the sandbox and the denylist to its own paths', async () => {
    const project = await ClusterProject.open(numbered(1), { nodes: 0 });
    const script = inTurn(() => calls(shell(`cat ${node.folder}/private/key`)));
    await addModel(project, script);
    const node = await project.addNode();
    const guards = { denylist: { file_patterns: ['~/private/**'] } };
    expect((await runModel(project, { guards })).guard_violations).toMatchObject([
      { guard: 'denylist.file_patterns', observed: `${node.folder}/private/key` },
    ]);
    const denied = [
      '--set',
      'guards.denylist.file_patterns=*.lock',
      '--set',
      'steps.fixup=touch a.lock',
    ];
    expect((await project.run(EDIT, ...denied)).code).toBe(5);
    const escape = await project.run(`touch /usr/from-a-node && ${EDIT}`);
    expect(escape.failures[0].output).toContain('Read-only file system');
  });

  test('hands an agent on to another node at its checkpoint, and across an approval', async () => {
    const files = { 'a.txt': 'a\n', 'b.txt': 'b\n' };
    const project = await ClusterProject.open(files, { nodes: 0, nats: 'lease_seconds = 3' });
    const wait = shell(`${HERE}; ${NOTE}; ${GATE}`.replaceAll('{file}', 'a.txt'));
    const first = inTurn(calls(write('a.txt')), calls(wait));
    const second = inTurn(calls(call('file_delete', { path: 'b.txt' })));
    const server = await addModel(project, (request) => {
      if (request.text.includes('file_delete b.txt')) return { text: 'Done.' };
      return (isResumed(request) ? second : first)(request);
    });
    await Promise.all([project.addNode(), project.addNode()]);
    const running = runModel(project, { scope: { one_leaf: true } });
    await until(() => project.ran.length === 1);
    project.nodeAt('a.txt').child.kill('SIGKILL');
    project.open();
    const { id, pending_approvals } = await running;
    expect(pending_approvals).toMatchObject([{ summary: 'call file_delete b.txt' }]);
    await project.runtime.plans.approve(id);
    expect((await project.runtime.plans.resume(id)).outcome).toBe('applied');
    expect([project.read('a.txt'), project.has('b.txt')]).toEqual(['edited\n', false]);
    expect(server.requests.filter((request) => !isResumed(request))).toHaveLength(2);
  });
});
