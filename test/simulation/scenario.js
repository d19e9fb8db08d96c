// What one seed starts from: a repository, the options of a plan, and how often things go wrong.

const FOLDERS = ['src', 'src/a', 'src/a/deep', 'src/b', 'src/c'];
export const STAGES = ['leaf', 'group', 'merge', 'final'];

export function scenarioOf(dice) {
  const size = dice.chance(0.03) ? dice.between(5, 14) : dice.pick([1, 2, 2, 2, 3, 3, 4]);
  const folders = FOLDERS.slice(0, dice.between(1, FOLDERS.length));
  const files = Array.from({ length: size }, (_, n) =>
    dice.chance(0.1) ? `${dice.pick(folders)}/${n}.lock` : `${dice.pick(folders)}/${n}.js`,
  );
  const density = dice.rate(0.7, 2.5 / size);
  const imports = new Map(
    files.map((file) => [file, files.filter((other) => other !== file && dice.chance(density))]),
  );
  return {
    files,
    imports,
    options: {
      profile: dice.weighted({ auto: 6, 'semi-auto': 6, supervised: 1.5, manual: 1, adaptive: 1 }),
      settings: settingsOf(dice, size),
      ...(dice.chance(0.1) && { apply: false }),
      ...(dice.chance(0.05) && { pilot: dice.between(1, size) }),
    },
    cores: dice.between(1, 3),
    /** The most that a call of git or of the journal takes. SQLite answers within the same turn. */
    gitMs: dice.pick([0, 3, 30]),
    journalMs: dice.pick([0, 0, 2, 15]),
    rates: {
      failing: dice.rate(0.35, 0.5),
      slow: dice.rate(0.25, 0.4),
      hanging: dice.rate(0.15, 0.3),
      idle: dice.rate(0.3, 0.4),
      flawed: dice.rate(0.45, 0.5),
      clashing: dice.rate(0.2, 0.8),
      early: dice.rate(0.15, 0.6),
      sharing: dice.rate(0.25, 0.8),
      deleting: dice.rate(0.3, 0.6),
      straying: dice.rate(0.08, 0.3),
      flaky: dice.rate(0.12, 0.25),
      gitFailing: dice.rate(0.05, 0.1),
      tight: dice.rate(0.1, 0.8),
      lost: dice.rate(0.3, 0.4),
      repeated: dice.rate(0.6, 0.9),
      stale: dice.rate(0.2, 1),
      wavering: dice.rate(0.4, 0.7),
      rejecting: dice.rate(0.5, 0.4),
    },
  };
}

function settingsOf(dice, size) {
  const sometimes = (probability, part) => dice.chance(probability) && part;
  const validation = (when, run) => ({
    when,
    run,
    retries: Number(dice.chance(0.2)),
    timeout_seconds: 2,
  });
  return {
    scope: {
      include: ['src/**'],
      write: ['shared', 'junk/**'],
      order: dice.chance(0.6) ? 'dependencies' : 'none',
      files_per_leaf: dice.chance(0.2) ? dice.between(2, 3) : 1,
      max_cycle_files: dice.between(1, 4),
      ...sometimes(0.08, { done_when: 'goal {file}' }),
    },
    execution: {
      max_parallel_subplans: dice.between(1, 5),
      max_children: dice.pick([2, 3, 16]),
      fail_fast: dice.chance(0.4),
      subplan_timeout_seconds: 2,
    },
    workers: Array.from({ length: dice.between(1, 3) }, (_, n) => ({ run: `work ${n} {files}` })),
    validations: [
      sometimes(0.35, validation('leaf', dice.pick(['check leaf {file}', 'check leaf {files}']))),
      sometimes(0.25, validation('group', 'check group {files}')),
      sometimes(0.7, validation('merge', 'check merge')),
      sometimes(0.3, validation('final', 'check final')),
    ].filter(Boolean),
    steps: {
      ...sometimes(0.08, { before: 'step before' }),
      ...sometimes(0.1, { fixup: 'fixup' }),
      ...sometimes(0.1, { after: 'step after' }),
    },
    guards: {
      budget: {
        ...sometimes(0.2, { max_file_writes: dice.between(0, 2 * size) }),
        ...sometimes(0.08, { max_wall_time_seconds: dice.between(1, 10) / 5 }),
      },
    },
    automation: { checkpoint_every: dice.between(1, 4) },
    apply: { commits: dice.chance(0.15) ? 'leaf' : 'plan' },
  };
}
