import { describe, expect, test } from 'vitest';

import { AGENTS, EDIT, GATE, NOTE, numbered, Project, until } from '../support/project.js';

const guards = (project, toml) => project.write({ '.cleveragents/config.toml': toml });

/** Runs a command line that the product has printed. */
const type = (project, line) =>
  project.spawn('sh', ['-c', `agents() { "$NODE" "$AGENTS" "$@"; }; ${line}`], {
    env: { NODE: process.execPath, AGENTS },
  }).done;

describe('the denylist', () => {
  const DENIED = 'env /bin/chmod -v 777 decoy';

  test.each([
    ['--command', 1],
    ['--done-when', 1],
    ['--check', 0],
    ['--validate', 0],
    ['--final', 0],
    ['--select', 0],
    ['--before', 0],
    ['--fixup', 0],
    ['--after', 0],
  ])('binds %s before it runs', async (option, leaves) => {
    const project = new Project({ ...numbered(1), decoy: '' });
    guards(project, '[guards.denylist]\ncommands = ["chmod 777"]');
    const plan = await project.run(
      'false',
      option,
      `echo >> "$SCRATCH/ran"; ${DENIED}`,
      '--keep-going',
    );
    expect(plan).toMatchObject({
      code: 5,
      state: 'ERRORED',
      guard_violations: [{ guard: 'denylist.commands', level: 'global', limit: 'chmod 777' }],
    });
    expect(plan.guard_violations[0].subplan_id === null).toBe(leaves === 0);
    expect([project.ran, project.head]).toEqual([[], project.base]);
  });

  test.each([
    ['file_patterns = ["secrets/**"]', 'mkdir secrets; touch secrets/key', 'secrets/key'],
    ['file_patterns = ["~/.ssh/**"]', 'rm {file}; ln -s "$(cat link)" {file}', '.ssh/decoy'],
    ['file_patterns = ["f0.*"]', 'cat {file}', 'f0.txt'],
    ['tools = ["file_write"]', EDIT, 'file_write'],
    ['tools = ["file_delete"]', 'rm {file}', 'file_delete'],
  ])('%s halts the worker `%s`', async (rule, worker, observed) => {
    const project = new Project(numbered(1));
    const head = project.commit({
      link: `${project.scratch}/.ssh/decoy`,
      'worker.sh': worker.replaceAll('{file}', '"$1"'),
    });
    guards(project, `[guards.denylist]\n${rule}`);
    const plan = await project.run('sh worker.sh {file}');
    expect(plan).toMatchObject({
      code: 5,
      guard_violations: [{ observed: expect.stringContaining(observed) }],
    });
    expect((await project.leaves(plan.id))['f0.txt']).toMatchObject({
      id: plan.guard_violations[0].subplan_id,
      state: 'ERRORED',
      error: expect.stringContaining('halted by guards.denylist'),
    });
    const events = (await project.events(plan.id)).filter(({ type }) => type === 'GUARD_TRIGGERED');
    expect(events.map(({ data }) => data)).toEqual(plan.guard_violations);
    expect(project.head).toBe(head);
  });

  test('binds what the fixup writes, and its remedy lifts the entry', async () => {
    const project = new Project({ ...numbered(2), 'fix.sh': 'touch deps.lock' });
    guards(project, '[guards.denylist]\nfile_patterns = ["*.lock"]');
    const plan = await project.run(`${NOTE}; ${EDIT}`, '--fixup', 'sh fix.sh');
    expect(plan).toMatchObject({
      code: 5,
      guard_violations: [{ action: 'the fixup writes deps.lock' }],
    });
    expect((await type(project, plan.guard_violations[0].remedy)).code).toBe(0);
    expect([project.has('deps.lock'), project.ran.length]).toEqual([true, 2]);
  });

  test('binds a change that was made and approved before the rule', async () => {
    const project = new Project(numbered(1));
    const { id } = await project.run('rm {file}');
    await project.runtime.plans.approve(id);
    guards(project, '[guards.denylist]\ntools = ["file_delete"]');
    expect((await project.json('plan', 'resume', id)).code).toBe(5);
    project.git('switch', '--quiet', '--create', 'other');
    const plan = await project.json('plan', 'resume', id, '--command', EDIT);
    expect([plan.code, project.git('show', 'main:f0.txt')]).toEqual([0, '0\nedited']);
    expect(plan.stderr).toContain('The checkout is on another branch');
  });

  test('a rename deletes nothing, and a part of the tree can lift an entry', async () => {
    const project = new Project({ 'a.txt': 'a', 'old/b.txt': 'b' });
    guards(
      project,
      '[guards.denylist]\ntools = ["file_delete"]\n[[guards.by_path]]\npaths = ["old"]\ndenylist.lift = ["file_delete"]',
    );
    const worker = '[ {file} = a.txt ] && echo ported > {output}; rm {file}';
    expect(
      (await project.run(worker, '--output', '{dir}/{stem}.md', '--profile', 'auto')).code,
    ).toBe(0);
    expect(project.git('ls-files')).toBe('a.md');
  });

  test.each([
    ['file_patterns = ["!src"]', 'is negated'],
    [
      '[[guards.by_tool]]\ntools = ["file_delete"]\nbudget.max_file_writes = 1',
      'is not about file_write',
    ],
    ['tools = ["shel_exec"]', 'must be one of file_read'],
    ['commands = ["rm \'"]', "rm '"],
  ])('%s is refused', async (rule, message) => {
    const project = new Project();
    guards(project, `[guards.denylist]\n${rule}`);
    expect(await project.run(EDIT)).toMatchObject({
      code: 2,
      error: { message: expect.stringContaining(message) },
    });
  });
});

describe('max_file_writes', () => {
  test('holds at 50 leaves in parallel through a kill, and a raise keeps all finished work', async () => {
    const project = new Project(numbered(120));
    guards(project, '[guards.budget]\nmax_file_writes = 70\n[execution]\nmemory_per_leaf_mb = 0');
    const hold = `{ echo {file} >> "$SCRATCH/held"; ${GATE}; }`;
    const worker = `${NOTE}; [ $(wc -l < "$SCRATCH/ran") -le 15 ] || ${hold}; ${EDIT}`;
    const host = await project.running(55, worker, '--parallel', '50', '--keep-going');
    const writes = async () =>
      (await project.runtime.plans.show(host.id)).execution_metrics.file_writes;
    // With every slot held, no worker can note its start between the kill and its own death.
    await until(async () => project.notes('held').length === 50 && (await writes()) > 0);
    host.child.kill('SIGKILL');
    await host.done;
    const [finished, started] = [await writes(), project.ran.length];

    project.open();
    const plan = await project.json('plan', 'resume', host.id);
    expect(plan).toMatchObject({
      code: 5,
      execution_metrics: { file_writes: 70, peak_parallel: 50 },
      files: { cancelled: 0, failed: 0 },
      guard_violations: [{ guard: 'budget.max_file_writes', limit: 70, observed: 71 }],
    });
    expect([project.ran.length, project.head]).toEqual([started + 70 - finished, project.base]);
    expect(await project.json('plan', 'resume', host.id)).toMatchObject({
      code: 5,
      execution_metrics: { file_writes: 70 },
    });

    expect(plan.guard_violations[0].remedy).toBe(
      'agents config set guards.budget.max_file_writes 150',
    );
    await type(project, plan.guard_violations[0].remedy);
    expect(await project.json('plan', 'resume', host.id)).toMatchObject({
      code: 0,
      files: { changed: 120 },
      guard_violations: [],
    });
    expect(project.ran.length).toBe(started + 120 - finished);
  });

  test('is warned of by --dry-run and before --detach, and its remedy is enough', async () => {
    const project = new Project(numbered(10));
    guards(project, '[guards.budget]\nmax_file_writes = 1');
    const warning = 'The plan may need 10 of guards.budget.max_file_writes, and will stop at 1.';
    expect((await project.run(EDIT, '--dry-run')).warnings).toEqual([warning]);
    const { id, stderr } = await project.run(EDIT, '--detach');
    expect(stderr).toContain(warning);
    await until(async () => (await project.runtime.plans.show(id)).state === 'ERRORED');
    const { next_step } = await project.runtime.plans.show(id);
    expect((await type(project, /from anywhere: (.*)/.exec(next_step)[1])).code).toBe(0);
  });

  test('is not used up by files that need no change', async () => {
    const plan = await new Project(numbered(12)).run(
      `[ {file} != f5.txt ] || ${EDIT}`,
      '--set',
      'guards.budget.max_file_writes=2',
    );
    expect(plan).toMatchObject({ code: 0, execution_metrics: { file_writes: 1 } });
  });

  test('keeps a change that writes more than it reserved, for after the raise', async () => {
    const project = new Project();
    const worker = 'echo >> "$SCRATCH/ran"; sed -i s/^/x/ *.txt';
    const plan = await project.json(
      'run',
      'Goal',
      '--command',
      worker,
      '--set',
      'guards.budget.max_file_writes=2',
    );
    expect(plan).toMatchObject({
      code: 5,
      execution_metrics: { file_writes: 0 },
      guard_violations: [{ level: 'plan', observed: 3 }],
    });
    expect((await type(project, plan.guard_violations[0].remedy)).code).toBe(0);
    expect([project.changed().length, project.ran.length]).toEqual([3, 1]);
  });

  test('of a part of the tree counts that part, and one command raises every cap that is warned of', async () => {
    const project = new Project({ ...numbered(4, 'a/'), ...numbered(4, 'b/') });
    guards(
      project,
      '[guards.budget]\nmax_file_writes = 3\n[[guards.by_path]]\npaths = ["a/**"]\nbudget.max_file_writes = 2',
    );
    const { code, stderr } = await project.run(EDIT);
    expect([code, stderr.match(/may need 4 of guards.budget.max_file_writes/g).length]).toEqual([
      5, 2,
    ]);
    expect((await type(project, /this lets it finish: (.*)/.exec(stderr)[1])).code).toBe(0);
    expect(project.changed()).toHaveLength(8);
  });
});

describe('max_wall_time_seconds', () => {
  test('pauses what runs, carries over a kill, and goes on after a raise', async () => {
    const project = new Project(numbered(50));
    guards(
      project,
      '[guards.budget]\nmax_wall_time_seconds = 20\n[execution]\nmemory_per_leaf_mb = 0\n[sandbox]\nenv = ["SCRATCH", "NOTES"]',
    );
    const host = await project.running(
      1,
      `echo {file} >> "$SCRATCH/\${NOTES:-ran}"; [ -e "$SCRATCH/gate" ] || sleep 300; ${EDIT}`,
      '--parallel',
      '50',
    );
    const seconds = async () =>
      (await project.runtime.plans.show(host.id)).execution_metrics.wall_time_seconds;
    await until(async () => (await seconds()) >= 4);
    host.child.kill('SIGKILL');
    await host.done;

    const limit = Math.floor(await seconds());
    // Workers of the killed host may still note their start, so these have notes of their own.
    const resume = (...args) =>
      project.json('plan', 'resume', host.id, ...args, { env: { NOTES: 'resumed' } });
    await project.json('config', 'set', 'guards.budget.max_wall_time_seconds', String(limit));
    expect([(await resume()).code, project.notes('resumed')]).toEqual([5, []]);

    await project.json('config', 'set', 'guards.budget.max_wall_time_seconds', String(limit + 4));
    expect(await project.json('plan', 'resume', host.id)).toMatchObject({
      code: 5,
      files: { pending: 50 },
      guard_violations: [{ guard: 'budget.max_wall_time_seconds', limit: limit + 4 }],
    });
    project.open();
    const plan = await resume('--set', 'guards.budget.max_wall_time_seconds=600');
    expect(plan).toMatchObject({ code: 0, files: { changed: 50 } });
    expect(project.notes('resumed')).toHaveLength(50);
  });

  test("is warned of from a pilot's figures", async () => {
    const project = new Project(numbered(100));
    const plan = await project.run(
      `sleep 1; ${EDIT}`,
      '--pilot',
      '1',
      '--parallel',
      '1',
      '--set',
      'guards.budget.max_wall_time_seconds=60',
    );
    expect(plan.stderr).not.toContain('may need');
    expect(plan.next_step).toMatch(
      /may need \d+ of guards.budget.max_wall_time_seconds.*\n.*--set guards/,
    );
  });
});
