import { readFileSync } from 'node:fs';
import { request } from 'node:http';

import { describe, expect, inject, onTestFinished, test, vi } from 'vitest';

import { RIGHTS } from '#dist/domain/access/caller.js';
import { createGateway } from '#dist/runtime.js';
import { serve } from '#dist/server/serve.js';
import { inspect } from '#dist/server/viewer/inspect.js';
import { SqliteJournal } from '#dist/services/journal/sqlite-journal.js';

import { EDIT, GATE, NOTE, numbered, Project, until } from '../support/project.js';
import { addModel, EDITS, runModel } from '../support/scripted.js';
import { Tab } from '../support/tab.js';

/** A server in this process, which hosts the plans that the page sets going. */
async function served(project, port = 0) {
  const options = { host: '127.0.0.1', port, slots: 10, rights: RIGHTS };
  const server = await serve(options, { cwd: project.root, env: project.env });
  let stopped;
  const stop = () => (stopped ??= server.stop({ seconds: 0 }));
  onTestFinished(stop);
  const token = readFileSync(server.token_source, 'utf8').trim();
  return { url: server.url, token, stop, at: (plan) => `${server.url}/#/${plan}?token=${token}` };
}

const run = (project, command, { apply, profile, ...settings } = {}) =>
  project.runtime.plans.run('The goal', {
    ...{ apply, profile },
    settings: { scope: { include: ['**/*.txt'] }, workers: [{ run: command }], ...settings },
  });

const post = (url, token, body = {}) =>
  fetch(url, {
    method: 'POST',
    headers: { Authorization: `Bearer ${token}`, 'Content-Type': 'application/json' },
    body: JSON.stringify(body),
  });

describe.skipIf(inject('missing').includes('browser'))('the page of a server', () => {
  test('asks for a token, lists the plans, and outlasts a restart', async () => {
    const project = new Project(numbered(1));
    const server = await served(project);
    const tab = await Tab.open(server.url, { colorScheme: 'dark' });
    const { page } = tab;
    const signIn = async (token) => {
      await page.getByLabel('Token').fill(token);
      await page.keyboard.press('Enter');
    };
    await signIn('wrong');
    await tab.sees('The token is not known here');
    await signIn(` ${server.token} `);
    await tab.sees('No plans yet');

    const theme = () => page.locator('html').getAttribute('data-theme');
    expect(await theme()).toBe('dark');
    await tab.press('Light theme');
    expect(await theme()).toBe('light');

    const settings = { scope: { include: ['*.txt'] }, workers: [{ run: `${NOTE}; ${GATE}` }] };
    const { id } = await project.runtime.plans.create('A later plan', { settings });
    await page.getByRole('link', { name: 'A later plan' }).click();
    await tab.sees('No tree yet');
    await tab.show('Timeline');
    await tab.sees('Nothing has run yet');
    await tab.show('Failures');
    await tab.sees('No leaf has failed');

    await server.stop();
    await tab.sees('Disconnected');
    // Another test's connection may have the port for a moment.
    await vi.waitFor(() => served(project, Number(new URL(server.url).port)), { timeout: 90_000 });
    await page.getByText('Disconnected').waitFor({ state: 'detached' });

    await tab.confirm('Execute');
    await until(() => project.ran.length === 1);
    await tab.press('Suspend');
    await tab.status('Suspended');
    await tab.press('Resume');
    await until(() => project.ran.length === 2);
    await tab.confirm('Cancel plan');
    await tab.status('Cancelled');
    expect((await project.runtime.plans.show(id)).outcome).toBe('cancelled');

    await page.goto(`${server.url}/#/ffff`);
    await tab.sees('There is no plan "ffff"');
  }, 300_000);

  test('shows failures as their causes, each with a retry and a correction', async () => {
    const project = new Project({ ...numbered(10, 'a/'), ...numbered(2, 'b/'), 'c.txt': '' });
    const worker = `case {file} in
      *a/*) test -e "$SCRATCH/gate" || { echo "Error: <i>{file}</i> is locked"; exit 1; };;
      *b/*) echo "Error: no such rule"; exit 1;;
    esac; ${EDIT}`;
    const { id } = await run(project, worker, { execution: { fail_fast: false } });
    const server = await served(project);
    const tab = await Tab.open(server.at(id));
    const { page } = tab;
    const [tree, details] = [page.getByRole('tree'), tab.region('Details')];
    const rows = async (...titles) =>
      expect
        .poll(() => tree.locator('.name').allTextContents(), { timeout: 90_000 })
        .toEqual(['The whole plan', ...titles]);

    await tab.press('1 changed');
    await rows('c.txt');
    await tab.press('1 changed');
    await page.keyboard.press('/');
    await page.keyboard.type('B/F1');
    await rows('b/', 'b/f1.txt');
    await tree.press('End');
    await tab.sees('Error: no such rule', details.locator('.output'));
    await tree.press('ArrowLeft');
    await details.getByRole('heading', { name: 'b/', exact: true }).waitFor();
    await tree.press('ArrowLeft');
    await rows('b/');
    await tree.press('ArrowRight');
    await rows('b/', 'b/f1.txt');
    await page.getByRole('searchbox').fill('nothing like it');
    await tab.sees('No leaf matches');
    await page.getByRole('searchbox').fill('');

    // The largest folder comes first, at the top left.
    await page.locator('.map canvas').click({ position: { x: 5, y: 25 } });
    await details.getByRole('heading', { name: /^a\/f\d\.txt$/ }).waitFor();
    await tab.sees(/^a\/f\d\.txt · failed$/, page.getByRole('tooltip'));

    await page.getByRole('tab', { name: 'Tree' }).press('ArrowRight');
    const causes = page.getByRole('article');
    await tab.sees('12 failures, 2 causes');
    await tab.sees('10 leaves', causes.first());
    await tab.sees(/<i>.*a\/f\d\.txt<\/i> is locked/, causes.first().locator('.output'));
    expect(await causes.count()).toBe(2);

    project.open();
    await tab.confirm('Retry', { within: causes.first() });
    await tab.sees('The plan before');
    await tab.status('Applied');
    expect(project.changed()).toHaveLength(11);

    await page.goBack();
    await tab.confirm('Correct', {
      within: page.getByRole('article', { name: 'no such rule' }),
      fill: (dialog) => dialog.getByLabel('Another command').fill(EDIT),
    });
    await tab.sees('The plan before');
    await tab.status('Applied');
    expect(project.changed()).toHaveLength(13);

    await tab.confirm('Undo');
    await tab.status('Taken back');
    expect(project.changed()).toHaveLength(11);
    tab.expectQuiet(server.url);
  }, 300_000);

  test('rejects and approves, raises a cap, and keeps a dialog that is refused', async () => {
    const project = new Project(numbered(3));
    const { id } = await run(project, 'rm {file}', {
      execution: { fail_fast: false },
      guards: { budget: { max_file_writes: 1 } },
    });
    const server = await served(project);
    const tab = await Tab.open(server.at(`${id}/inbox`));
    const { page } = tab;
    await tab.confirm('Reject', {
      within: page.getByRole('article', { name: 'f0.txt' }),
      fill: (dialog) => dialog.getByRole('textbox').fill('It is <b>needed</b>'),
    });
    await tab.sees('1 failure, 1 cause');
    await tab.status('Needs approval');
    await tab.confirm('Approve all', { within: page });
    await tab.status('Guard tripped');

    await tab.press('Resume…');
    const dialog = page.getByRole('dialog');
    await dialog.getByRole('spinbutton').fill('1.5');
    await tab.press('Resume', dialog);
    await tab.sees('Bad value for "guards.budget.max_file_writes"', dialog.getByRole('alert'));
    await dialog.getByRole('spinbutton').fill('2');
    await tab.press('Resume', dialog);
    await tab.status('Partly applied');
    expect(project.changed()).toEqual(['f1.txt', 'f2.txt']);
    await tab.show('Failures');
    await tab.sees('It is <b>needed</b>');
  }, 300_000);

  test('says what a failed result points to, and what a waiting step needs', async () => {
    const project = new Project(numbered(2));
    const validations = [{ when: 'final', baseline: 'skip', run: '! grep -H edited f1.txt' }];
    const final = await run(project, EDIT, { validations });
    const stuck = await run(project, `test {file} = f0.txt && ${EDIT}`, {
      ...{ apply: false, steps: { after: 'true' }, execution: { fail_fast: false } },
    });
    const server = await served(project);
    const tab = await Tab.open(server.at(`${stuck.id}/tree/after`));
    await tab.sees('It waits for f1.txt, which failed.');

    const other = await tab.page.context().newPage();
    await other.goto(`${server.url}/#/${final.id}`);
    await tab.sees('The result fails a final validation.', other);
    await other.close();

    await tab.page.goto(`${server.url}/#/${final.id}/failures`);
    await tab.confirm('Correct', {
      within: tab.page.getByRole('article', { name: 'On the whole result' }),
      fill: (dialog) => dialog.getByLabel('Another command').fill('echo mended >> {file}'),
    });
    await tab.status('Applied');
    await tab.sees('The result passes all required validations.');
    expect(project.read('f1.txt')).toBe('1\nmended\n');
  }, 300_000);

  test("shows an agent's trace and chart, and its attempt on the timeline", async () => {
    const project = new Project(numbered(1));
    await addModel(project, EDITS);
    const { id } = await runModel(project);
    const server = await served(project);
    const tab = await Tab.open(server.at(`${id}/timeline`));
    const { page } = tab;
    await tab.press('Zoom 3 times');
    await tab.press('Zoom 1 times');
    await page.locator('.tracks canvas').hover({ position: { x: 2, y: 28 } });
    await tab.sees(/ · [\d.]+ s$/, page.getByRole('tooltip'));
    await tab.region('Longest attempts').getByRole('link', { name: 'f0.txt' }).click();

    await tab.show('Agent trace');
    await tab.sees(/file_write.*f0\.txt/, tab.region('Details'));
    await tab.show('Statechart');
    await tab.press('Its agent');
    await tab.press('Whole chart');
    await page.locator('.lit[data-state="ended"]').waitFor();
    tab.expectQuiet(server.url);
  }, 300_000);
});

test("a server's views are behind the token, and of the caller's own plans", async () => {
  const project = new Project(numbered(1));
  const { id } = await run(project, `echo said; ${EDIT}`);
  const server = await served(project);
  const { token: other } = await project.runtime.tokens.create('other', { rights: [] });
  const said = (await project.events(id)).find(({ type }) => type === 'WORKER_RAN');
  const views = { reel: { since: 0 }, part: {}, output: { seq: said.seq } };
  for (const [name, input] of Object.entries({ ...views, patch: {}, decisions: {}, causes: {} })) {
    const answers = [];
    for (const token of [server.token, other, 'wrong'])
      answers.push(
        (await post(`${server.url}/viewer/${name}`, token, { plan: id, ...input })).status,
      );
    expect([name, ...answers]).toEqual([name, 200, 400, 401]);
  }
  await project.runtime.plans.prune();
  const gone = await post(`${server.url}/viewer/output`, server.token, { plan: id, seq: said.seq });
  expect((await gone.json()).error.message).toContain('The plan was pruned');
  const policy = (await fetch(server.url)).headers.get('Content-Security-Policy');
  expect(policy).toContain("default-src 'none'; script-src 'self'");
});

test("a viewer's ticket gives its token once, and no other page gets in", async () => {
  const project = new Project();
  const viewer = await inspect({ port: 0 }, { cwd: project.root, env: project.env });
  onTestFinished(() => viewer.stop());
  const { origin } = new URL(viewer.url);
  const [token, ticket] = [viewer.url, viewer.launchUrl].map((url) => url.split('=')[1]);
  const statusOf = (headers) =>
    new Promise((resolve) => {
      const all = { Authorization: `Bearer ${token}`, ...headers };
      request(`${origin}/viewer/plan.list`, { method: 'POST', headers: all }, (reply) =>
        resolve(reply.resume().statusCode),
      ).end();
    });
  expect(await statusOf({})).toBe(200);
  expect(await statusOf({ Authorization: `Bearer ${ticket}` })).toBe(401);
  expect(await statusOf({ Origin: 'http://elsewhere.invalid' })).toBe(403);
  expect(await statusOf({ Host: 'elsewhere.invalid' })).toBe(403);
  expect(await (await post(`${origin}/ticket`, ticket)).json()).toBe(token);
  expect((await post(`${origin}/ticket`, ticket)).status).toBe(401);
});

test("a poll reads the plan's report once, and once more if it has waited", async () => {
  const project = new Project(numbered(1));
  const { id: plan, seq } = await run(project, EDIT);
  const gateway = await createGateway({ cwd: project.root, env: project.env });
  const reads = vi.spyOn(SqliteJournal.prototype, 'summaries');
  onTestFinished(() => (reads.mockRestore(), gateway.close()));
  const counter = gateway.counterFor(undefined, new AbortController().signal);
  const counts = [];
  for (const since of [0, seq]) {
    reads.mockClear();
    expect((await counter.view('reel', { plan, since })).plan.seq).toBe(seq);
    counts.push(reads.mock.calls.length);
  }
  expect(counts).toEqual([1, 2]);
});
