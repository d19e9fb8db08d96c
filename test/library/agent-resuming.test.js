// What a resume must not do to the work of models: pay again, act again, or mix up answers.
import { join } from 'node:path';

import { DatabaseSync } from '@photostructure/sqlite';
import { expect, onTestFinished, test } from 'vitest';

import { HARMLESS } from '#dist/domain/agent/tools/own-tool.js';
import { offerTools } from '#dist/services/mcp/endpoint.js';

import { numbered, Project, until } from '../support/project.js';
import {
  addModel,
  call,
  calls,
  DONE,
  EDITS,
  factsOf,
  inTurn,
  isResumed,
  leafOf,
  runModel,
  shell,
  turnOf,
  write,
} from '../support/scripted.js';

/** The table of an MCP server whose one tool, `send`, never answers. */
async function hangingServer(project) {
  const sent = [];
  const send = { name: 'send', inputSchema: { type: 'object' }, traits: HARMLESS };
  const { url, token, close } = await offerTools([send], (_, input) => {
    sent.push(input);
    return new Promise(() => {});
  });
  onTestFinished(close);
  project.env.MAIL_TOKEN = token;
  return { sent, table: { url, token_env: 'MAIL_TOKEN' } };
}

test('after a kill, no finished leaf is paid for again, and a call that reached outside is not repeated', async () => {
  const project = new Project(numbered(2));
  const { sent, table } = await hangingServer(project);
  const server = await addModel(project, (request) =>
    leafOf(request) === 'f0.txt' || isResumed(request)
      ? EDITS(request)
      : calls(call('mcp__mail__send', { to: 'ada' }), shell('touch "$SCRATCH/ran"')),
  );
  const { plans } = project.runtime;
  const { id } = await plans.create('The goal', {
    profile: 'auto',
    settings: {
      scope: { include: ['*.txt'] },
      workers: [{ model: 'local' }],
      reflection: { rounds: 0 },
      mcp: { servers: { mail: table } },
    },
  });
  const host = project.start('plan', 'execute', id);
  await until(async () => sent.length > 0 && (await plans.show(id)).files.changed === 1);
  host.child.kill('SIGKILL');
  await host.done;
  const paid = server.requests.length;

  expect(await plans.resume(id)).toMatchObject({
    files: { changed: 2 },
    execution_metrics: { llm_tokens: server.billed.tokens },
  });
  expect(server.requests.slice(paid).map(leafOf)).toEqual(['f1.txt', 'f1.txt']);
  expect(server.requests[paid].text).toMatch(/mcp__mail__send[^]*may or may not have taken effect/);
  // What the model chose to follow that call rests on its result.
  expect([sent, project.has('../ran')]).toEqual([[{ to: 'ada' }], false]);
});

test('MCP servers that hang at their start and in a call time out by name, and the plan goes on', async () => {
  const project = new Project(numbered(1));
  const { table } = await hangingServer(project);
  const script = inTurn(calls(call('mcp__mail__send', {})), calls(write('f0.txt')));
  const server = await addModel(project, script);
  const servers = {
    mail: { ...table, call_timeout_seconds: 0.1 },
    silent: { command: ['sleep', '600'], start_timeout_seconds: 0.1 },
  };
  const plan = await runModel(project, { mcp: { servers } }, { profile: 'auto' });
  expect(plan.outcome).toBe('applied');
  expect(server.requests[1].last.text).toContain(
    'MCP server mail failed: it timed out after 0.1 s',
  );
  expect(await factsOf(project, plan.id, 'NOTICE')).toContainEqual({
    message: expect.stringContaining('The MCP server silent is left out: it timed out after 0.1 s'),
  });
});

test('where agents ask for the very same call, each answer reaches its own, for one use', async () => {
  const project = new Project(numbered(3));
  const risky = shell('rm -rf build; echo ran >> "$SCRATCH/ran"');
  const server = await addModel(project, (request) => {
    if (!isResumed(request)) return calls(risky);
    return request.text.includes('Refused') ? DONE : calls(risky);
  });
  const { plans } = project.runtime;
  const { id, pending_approvals: asked } = await runModel(project);
  const leaves = new Map((await plans.tree(id)).children.map(({ title, id }) => [title, id]));
  const on = (file) => (approval) => approval.subplan_id === leaves.get(file);
  expect(new Set(asked.map(({ id }) => id)).size).toBe(3);

  await plans.approve(id, { approval: asked.find(on('f0.txt')).id });
  await plans.reject(id, asked.find(on('f1.txt')).id, 'not in this one');
  const { pending_approvals: left } = await plans.resume(id);
  expect(project.ran).toEqual(['ran']);
  expect([left.length, left.some(on('f0.txt'))]).toEqual([2, true]);
  expect(left.find(on('f2.txt')).id).toBe(asked.find(on('f2.txt')).id);
  const told = server.requests.filter(({ text }) => text.includes('not in this one'));
  expect(told.map(leafOf)).toEqual(['f1.txt']);
});

test('what is stored grows in step with the calls, while the conversation grows with their square', async () => {
  const lines = Array.from({ length: 100 }, (_, n) => `${n} ${'word '.repeat(8)}\n`).join('');
  const sizesAfter = async (count) => {
    const project = new Project({ 'f0.txt': '0\n', 'long.md': lines });
    const server = await addModel(
      project,
      (request) => {
        const offset = turnOf(request) + 1;
        const read = call('file_read', { path: 'long.md', offset, limit: 40 });
        return offset > count ? DONE : { text: `Part ${offset} is next.`, calls: [read] };
      },
      { context_tokens: 1_000_000 },
    );
    const { id, execution_metrics } = await runModel(project);
    expect(execution_metrics.tool_calls).toBe(count);
    const journal = new DatabaseSync(join(project.home, 'journal.db'), { readOnly: true });
    const bytesIn = (table, column) =>
      journal.prepare(`SELECT sum(length(${column})) AS n FROM ${table} WHERE stream = ?`).get(id)
        .n;
    const stored = bytesIn('facts', 'fact') + bytesIn('bodies', 'body');
    journal.close();
    return { stored, sent: server.billed.input };
  };
  const [few, many] = [await sizesAfter(12), await sizesAfter(48)];
  expect(many.sent / few.sent).toBeGreaterThan(8);
  expect(many.stored / few.stored).toBeLessThan(4.2);
});
