import { describe, expect, inject, test } from 'vitest';

import { EDIT, GATE, NOTE, numbered, Project, until } from '../support/project.js';
import { PAGE_BYTES, SmallDisks } from './small-disks.js';

const FULL = {
  reason: expect.stringMatching(/no space left on device/i),
  next_step: expect.stringContaining('agents plan resume'),
};
const UNCOMMITTED = { 'notes.md': 'mine\n' };

/** A failed leaf would be left out of the result, so a full disk must not pass for one. */
const settingsFor = (run, more) => ({
  scope: { include: ['*.txt'] },
  workers: [{ run: `${NOTE}; ${run}` }],
  execution: { fail_fast: false, max_parallel_subplans: 1 },
  ...more,
});

async function smallProject(files = numbered(2)) {
  const project = new Project({ ...files, 'notes.md': '' });
  project.write(UNCOMMITTED);
  return { project, disks: await SmallDisks.under(project) };
}

async function expectApplied(disks, plan) {
  expect(plan).toMatchObject({ outcome: 'applied', files: { changed: 2 } });
  const facts = `git rev-parse HEAD~; git status --porcelain; tail -qn2 f*.txt notes.md
    git fsck --strict --no-dangling 2>&1`;
  expect((await disks.sh(facts)).split('\n')).toEqual([
    ...[disks.project.base, ' M notes.md'],
    ...['0', 'edited', '1', 'edited', 'mine'],
  ]);
  await expect.poll(() => disks.litter, { timeout: 60_000 }).toEqual([]);
}

/** Gives an operation a little more room each time, so that each of its writes fails in turn. */
async function squeeze(disks, disk, stepBytes, operation) {
  const refusals = [];
  for (let leaving = 0; ; leaving += stepBytes) {
    disks.fill(disk, { leaving });
    const result = await operation();
    if (result.outcome) return { result, refusals };
    expect(result, `with ${leaving} bytes free`).toMatchObject(FULL);
    refusals.push(result);
  }
}

describe.skipIf(inject('missing').includes('sandbox'))('a full disk', () => {
  const HALF = `[ {file} = f0.txt ] || ${GATE}; ${EDIT}`;

  test.each([
    ['journal', {}],
    ['repository', {}],
    ['workspaces', {}],
    ['workspaces', { workspace: { overlay: false } }],
  ])('under the %s stops a running plan, which then goes on (%j)', async (disk, more) => {
    const { project, disks } = await smallProject();
    // It says nothing of a write that fails, and leaves its file empty.
    const careless = `${GATE}; text=$(cat {file}); rm {file}; head -c 9999 /dev/zero > pad; printf '%s\\nedited\\n' $text > {file}; rm pad`;
    const worker =
      disk === 'workspaces' ? `if [ {file} = f0.txt ]; then ${EDIT}; else ${careless}; fi` : HALF;
    const running = disks.plans('run', 'Goal', { settings: settingsFor(worker, more) });
    await until(() => project.ran.length === 2);
    disks.fill(disk);
    project.open();
    expect(await running).toMatchObject(FULL);
    expect(await disks.sh('git rev-parse HEAD')).toBe(project.base);

    disks.free(disk);
    const [{ id }] = await disks.plans('list');
    await expectApplied(disks, await disks.plans('resume', id));
    expect(project.ran.filter((file) => file === 'f0.txt')).toHaveLength(1);
  });

  test('under a validation costs no change, however the validation ends', async () => {
    const { project, disks } = await smallProject();
    const run = `grep -q edited *.txt || exit 0; echo >> "$SCRATCH/judging"; ${GATE}; head -c 9999 /dev/zero > out`;
    const running = disks.plans('run', 'Goal', {
      settings: settingsFor(EDIT, { validations: [{ run }] }),
    });
    await until(() => project.notes('judging').length > 0 && project.ran.length === 2);
    disks.fill('workspaces');
    project.open();
    const stopped = await running;
    expect(stopped).toMatchObject({ ...FULL, files: { failed: 0 } });
    disks.free('workspaces');
    await expectApplied(disks, await disks.plans('resume', stopped.id));
    expect(project.ran.filter((file) => file === 'f0.txt')).toHaveLength(1);
  });

  test.each([
    ['repository', PAGE_BYTES, ['system_failed', 'checkout_unfinished']],
    ['journal', 6 * PAGE_BYTES, ['journal_failed']],
  ])('under the %s stops Apply at any of its writes', async (disk, stepBytes, codes) => {
    // Files that need more room than all that comes before the branch moves.
    const long = (text) => `${'-'.repeat(2 * PAGE_BYTES)}\n${text}`;
    const { project, disks } = await smallProject({ 'f0.txt': long('0\n'), 'f1.txt': long('1\n') });
    const { id } = await disks.plans('run', 'Goal', { settings: settingsFor(EDIT), apply: false });
    const { result, refusals } = await squeeze(disks, disk, stepBytes, () =>
      disks.plans('apply', id),
    );
    expect([...new Set(refusals.map(({ reason_code }) => reason_code))]).toEqual(codes);
    disks.free(disk);
    await expectApplied(disks, result);
    expect(project.ran).toHaveLength(2);
  });

  test('leaves nothing of a first journal that would pass for a damaged one', async () => {
    const { disks } = await smallProject();
    for (const pages of [0, 1, 4]) {
      disks.fill('journal', { leaving: pages * PAGE_BYTES });
      expect(await disks.plans('create', 'Goal')).toMatchObject(FULL);
    }
    disks.free('journal');
    expect(await disks.plans('list')).toEqual([]);
  });
});
