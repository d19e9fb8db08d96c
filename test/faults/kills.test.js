// Each seed kills a host once in each phase. KILLS sets how many kills there are, and SEED the first.
import * as fs from 'node:fs';
import { join } from 'node:path';

import { afterAll, expect, test } from 'vitest';

import { seeded } from '../../bench/support/random.js';
import { NOTE, Project } from '../support/project.js';
import { litterOf, processesOf } from './leftovers.js';
import { PHASES } from './phases.js';

const { KILLS = PHASES.length, SEED = 1 } = process.env;
const SEEDS = Array.from({ length: Math.ceil(KILLS / PHASES.length) }, (_, n) => Number(SEED) + n);
const FUSE = new URL('fuse.js', import.meta.url);
const MAX_DELAY_MS = 3;
const PATIENCE = { timeout: 60_000, interval: 50 };

const LEAVES = ['a/edit.txt', 'a/gone.txt', 'b/edit.txt', 'b/moved.txt', 'mode.txt', 'same.txt'];
const FILES = {
  ...Object.fromEntries(LEAVES.map((path) => [path, `${path}\n`])),
  ...{ 'edited.md': 'old\n', 'staged.md': 'old\n' },
};
/** To run it twice on one file would show in the result. */
const WORK = `case {file} in
  *edit*) echo edited >> {file};;
  *gone*) rm {file};;
  *moved*) mkdir c && mv {file} c/moved.out;;
  mode*) chmod +x {file};;
esac`;
const RESULT = [
  '100644 a/edit.txt "a/edit.txt\\nedited\\n"',
  '100644 b/edit.txt "b/edit.txt\\nedited\\n"',
  '100644 c/moved.out "b/moved.txt\\n"',
  '100644 edited.md "old\\n"',
  '100755 mode.txt "mode.txt\\n"',
  '100644 same.txt "same.txt\\n"',
  '100644 staged.md "old\\n"',
];
const UNCOMMITTED = { 'edited.md': 'mine\n', 'staged.md': 'mine\n', 'a/untracked.md': 'mine\n' };
const RUN = [
  ...['run', 'The goal', '--files', '**/*.txt', '--command', `${NOTE}; ${WORK}`, '--parallel', '2'],
  ...['--validate', 'test -e same.txt', '--profile', 'auto', '--set', 'scope.write=["c/**"]'],
];

/** A kill between making a guard and writing it leaves one that has no pack and names no owner. */
const isBlankGuard = (project, path) =>
  path.endsWith('.keep') &&
  project.read(path) === '' &&
  !project.has(path.replace(/keep$/, 'pack'));

/** A plan's hosts, one after the other. */
class Trial {
  project = new Project(FILES);
  #hosts = 0;
  #id;

  constructor({ overlay }) {
    this.run = [...RUN, '--set', `workspace.overlay=${overlay}`];
    this.project.write(UNCOMMITTED);
    this.project.git('add', 'staged.md');
    fs.mkdirSync(join(this.project.scratch, 'tmp'));
  }

  /** Resolves to how the host ended, and to the phases that it entered. */
  async host(moment) {
    const { project } = this;
    const trail = `trail-${this.#hosts++}`;
    const env = {
      FUSE: JSON.stringify({ ...moment, trail: join(project.scratch, trail) }),
      NODE_OPTIONS: `--import=${FUSE}`,
      NODE_V8_COVERAGE: undefined,
      TMPDIR: join(project.scratch, 'tmp'),
    };
    const args = (await this.#findPlan()) ? ['plan', 'resume', this.#id] : this.run;
    const ending = await project.agents(...args, { env });
    return { ...ending, trail: project.notes(trail).map((line) => JSON.parse(line)) };
  }

  /** Once it is known, the next host is the first to open the journal after a kill. */
  async #findPlan() {
    if (this.#id || this.#hosts === 1) return this.#id;
    this.#id = (await this.project.runtime.plans.list())[0]?.id;
    await this.project.runtime.close();
    return this.#id;
  }

  /** Lets a last host finish the plan, and checks all that it leaves. */
  async finish() {
    const { project } = this;
    const last = await this.host();
    expect(last.code, last.stdout + last.stderr).toBe(0);
    const [plan, ...others] = await project.runtime.plans.list();
    expect(plan).toMatchObject({ outcome: 'applied', result_commit: project.head, kept_files: [] });
    expect(others).toEqual([]);

    const entries = project.git('ls-tree', '-r', '--format=%(objectmode) %(path)', 'HEAD');
    const withText = (entry) =>
      `${entry} ${JSON.stringify(`${project.git('show', `HEAD:${entry.slice(7)}`)}\n`)}`;
    expect(entries.split('\n').map(withText)).toEqual(RESULT);
    expect(project.git('reflog', '--format=%H', 'main')).toBe(`${project.head}\n${project.base}`);
    expect(project.git('rev-parse', 'HEAD~')).toBe(project.base);
    expect(project.git('status', '--porcelain', '--untracked-files=all').split('\n')).toEqual([
      ' M edited.md',
      'M  staged.md',
      '?? a/untracked.md',
    ]);
    for (const [path, text] of Object.entries(UNCOMMITTED)) expect(project.read(path)).toBe(text);

    await this.#expectNoLeafRanAgain(plan.id);
    const litter = () => litterOf(project).filter((path) => !isBlankGuard(project, path));
    await expect.poll(() => [...processesOf(project), ...litter()], PATIENCE).toEqual([]);
    expect(await project.runtime.sessions.show(plan.session_id)).toMatchObject({
      state: 'TERMINATED',
    });
    expect(project.git('fsck', '--strict', '--no-dangling')).toBe('');
    expect(await project.runtime.plans.prune()).toEqual([plan.id]);
    expect(project.git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/main');
    return last;
  }

  /** No worker runs without an attempt on record, and no attempt starts once a leaf's work is. */
  async #expectNoLeafRanAgain(id) {
    const [events, leaves] = [await this.project.events(id), await this.project.leaves(id)];
    for (const path of LEAVES) {
      const types = events
        .filter(({ subplan_id }) => subplan_id === leaves[path].id)
        .map(({ type }) => type);
      const doneAt = types.findIndex((type) => /CHANGE_(HELD|SUBMITTED)|_COMPLETE/.test(type));
      expect(types.lastIndexOf('ATTEMPT_STARTED'), path).toBeLessThan(doneAt);
      expect(this.project.ran.filter((ran) => ran === path).length, path).toBeLessThanOrEqual(
        types.filter((type) => type === 'ATTEMPT_STARTED').length,
      );
    }
  }
}

const measured = new Map();

/** The steps of each phase, in a run that nothing disturbs. */
async function stepsOf(kind) {
  if (!measured.has(kind.overlay)) {
    const { trail } = await new Trial(kind).finish();
    const steps = trail.slice(1).map(({ stepsBefore }, at) => [trail[at].phase, stepsBefore]);
    expect(steps.map(([phase]) => phase)).toEqual(PHASES);
    measured.set(kind.overlay, Object.fromEntries(steps));
  }
  return measured.get(kind.overlay);
}

const landed = Object.fromEntries(PHASES.map((phase) => [phase, 0]));

test.each(SEEDS)(
  'a plan outlasts a kill in any phase (SEED=%i)',
  async (seed) => {
    const [random, kind] = [seeded(seed), { overlay: seed % 4 !== 0 }];
    const steps = await stepsOf(kind);
    // Two plans share the phases, so that a later kill is not always there to hide an earlier one.
    const hands = [[], []];
    for (const phase of PHASES) hands[Math.floor(random() * hands.length)].push(phase);
    for (const targets of hands.filter(({ length }) => length > 0)) {
      const trial = new Trial(kind);
      for (const target of targets) {
        const moment = { step: Math.floor(random() * steps[target]), target };
        const killed = await trial.host({ ...moment, delayMs: random() * MAX_DELAY_MS });
        expect([killed.code, killed.trail.at(-1).phase], killed.stderr).toEqual([null, target]);
        landed[target]++;
      }
      await trial.finish();
    }
  },
  900_000,
);

afterAll(() => {
  if (process.env.KILLS) console.table(landed);
});
