import { readdirSync, readFileSync } from 'node:fs';

import { describe, expect, inject, test } from 'vitest';

import { EDIT, GATE, NOTE, Project, until } from '../support/project.js';
import { Tab } from '../support/tab.js';

const GOAL = '<img src=x onerror=alert(1)> **Tidy** \x1b[31mup';
const HOSTILE = 'src/<img src=x onerror=alert(2)>\x1b[1m_a_.txt';
const FILES = Object.fromEntries(
  [HOSTILE, 'src/b.txt', 'docs/c.txt', 'docs/d.txt', 'old.txt'].map((path) => [path, 'text\n']),
);
const WORKER = `${NOTE}; ${GATE}; case {file} in *old.txt) rm {file};; *) ${EDIT};; esac`;
const VALIDATION = `printf '<script>alert(3)</script> \\033[32mall is well\\033[0m'`;

async function startViewer(project, ...args) {
  const viewer = project.start('inspect', '--format', 'json', ...args);
  await until(() => viewer.child.exitCode !== null || viewer.result.stdout.endsWith('}\n'));
  return { ...viewer, url: JSON.parse(viewer.result.stdout).url };
}

/** Whether a process that the viewer has started for a plan is still there. */
function hasHost(project) {
  return readdirSync('/proc').some((pid) => {
    try {
      const [words, variables] = ['cmdline', 'environ'].map((name) =>
        readFileSync(`/proc/${pid}/${name}`, 'utf8').split('\0'),
      );
      return words.includes('resume') && variables.includes(`SCRATCH=${project.scratch}`);
    } catch {
      return false;
    }
  });
}

describe.skipIf(inject('missing').includes('browser'))('agents inspect', () => {
  test('follows a running plan, answers an approval, corrects a subtree and applies', async () => {
    const project = new Project(FILES);
    const host = project.start(
      ...['run', GOAL, '--files', '**/*.txt', '--command', WORKER, '--validate', VALIDATION],
      '--no-apply',
    );
    await until(() => project.ran.length > 0);
    const [{ id }] = await project.runtime.plans.list();
    const viewer = await startViewer(project, id.slice(0, 6));
    const tab = await Tab.open(viewer.url);
    const { page } = tab;
    const details = tab.region('Details');
    /** Waits for the plan itself first, since the page may still show an earlier state of that name. */
    const rests = async (isThere, label) => {
      await until(async () => isThere(await project.runtime.plans.show(id)));
      await until(() => !hasHost(project));
      const { seq } = await project.runtime.plans.show(id);
      await page.locator(`.plan[data-seq="${seq}"]`).waitFor();
      await tab.status(label);
    };

    await tab.status('Running');
    await tab.sees('5 running', tab.region('Progress'));
    expect(page.url()).not.toContain('token');
    expect(await page.locator('h1').textContent()).toBe(GOAL.replace('\x1b', '^['));
    await tab.select(HOSTILE.replace('\x1b', '^['));
    await tab.show('Statechart');
    await page.locator('.lit[data-state="ACTIVE.attempting.running"]').waitFor();

    project.open();
    await page.locator('.lit[data-state="TERMINATED"]').waitFor();
    expect((await host.done).code).toBe(4);
    await tab.status('Needs approval');
    await page.getByRole('link', { name: '1 approval to answer' }).click();
    await tab.press('The change');
    await tab.sees('deleted file mode', page.getByRole('article'));
    await tab.press('Approve');
    await rests((plan) => plan.reason_code === 'ready_to_apply', 'Ready to apply');
    await tab.sees('Nothing waits for you');

    await tab.show('Tree');
    await tab.select('docs/');
    await tab.confirm('Correct', {
      within: details,
      async fill(dialog) {
        await dialog.getByLabel('Another command').fill('echo "<b>corrected</b>" >> {file}');
        await tab.press('See what it would redo');
        await tab.sees('Redoes 2 leaves: docs/c.txt, docs/d.txt');
      },
    });
    const isCorrected = (plan) => plan.corrections.length === 1 && plan.state === 'SUSPENDED';
    await rests(isCorrected, 'Ready to apply');

    await tab.select('docs/c.txt');
    await tab.show('Attempts');
    const second = details.locator('section', { has: page.getByText('Attempt 2') });
    await second.getByRole('button', { name: /validation ran/ }).click();
    await tab.sees('<script>alert(3)</script> all is well', second.locator('.output'));
    await tab.show('Diff');
    await tab.sees('+<b>corrected</b>', details);
    await tab.show('Decisions');
    await tab.sees('superseded by', details);
    expect(project.head).toBe(project.base);

    await tab.confirm('Apply');
    await rests((plan) => plan.outcome === 'applied', 'Applied');
    expect(project.read('docs/c.txt')).toBe('text\n<b>corrected</b>\n');
    expect(project.read(HOSTILE)).toBe('text\nedited\n');
    expect(project.has('old.txt')).toBe(false);

    const events = await project.events(id);
    await tab.sees(`Event ${events.length} of ${events.length}`);
    const asked = events.find(({ type }) => type === 'APPROVAL_REQUESTED');
    await page.getByRole('slider').fill(String(asked.seq));
    await page.getByRole('treeitem', { name: 'old.txt asking' }).click();
    await tab.show('Statechart');
    await page.locator('.lit[data-state="SUSPENDED"]').waitFor();
    await tab.sees('approval requested', details);
    expect(await details.getByText('changes merged').count()).toBe(0);
    await tab.press('To the end');
    await page.getByRole('treeitem', { name: 'old.txt changed' }).waitFor();

    await tab.show('Timeline');
    await tab.sees('At the dashed lines it rested');
    expect(await page.locator('main').locator('img, script, b:not(.lines b)').count()).toBe(0);
    tab.expectQuiet(new URL(viewer.url).origin);

    viewer.child.kill('SIGINT');
    expect((await viewer.done).code).toBe(0);
    await tab.sees('Disconnected');
    await tab.status('Applied');
  }, 300_000);
});

test('a plan that does not exist is refused before anything listens', async () => {
  const { code, error } = await new Project().json('inspect', 'ffff');
  expect([code, error.message]).toEqual([2, 'There is no plan "ffff".']);
});
