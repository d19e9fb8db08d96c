// Workspaces, and the commands that run in them. Each run of a worker leaves a mark of its own at the
// end of its files, so any tree tells exactly whose work it holds.
import { differences, textOf } from './git.js';
import { STAGES } from './scenario.js';

const FOREVER_MS = 1e9;

export const junkOf = (file) => `junk/${file}`;

/** The marks of all the work that was ever done. */
export class Marks {
  all = [];

  add(facts) {
    const mark = { name: `m${this.all.length}`, passed: new Set(), ...facts };
    this.all.push(mark);
    return mark;
  }

  inText(text = '') {
    return text.match(/(?<= m)\d+/g)?.map((index) => this.all[index]) ?? [];
  }

  inTree(tree, paths = [...tree.keys()]) {
    return new Set(paths.flatMap((path) => this.inText(tree.get(path))));
  }

  /** Those that `to` has and `from` has not. */
  addedBetween(from, to) {
    const paths = differences(from, to);
    const before = this.inTree(from, paths);
    return [...this.inTree(to, paths)].filter((mark) => !before.has(mark));
  }
}

export function stamp(tree, paths, { name }) {
  for (const path of paths) tree.set(path, `${tree.get(path) ?? ''} ${name}`);
}

/** The `shell` and the `workspaces` of one process. */
export function commandsFor(run, process) {
  const { git, dice, scenario, mishaps, checks } = run;
  const lag = () => process.pause(dice.between(0, scenario.gitMs));
  /** The tree of each workspace that is in use, by its path. */
  const trees = (process.workspaces = new Map());
  let made = 0;

  async function take(commit, { signal }) {
    await lag();
    signal.throwIfAborted();
    const path = `/simulated/workspaces/${made++}`;
    const hold = (next) => trees.set(path, new Map(git.treeOf((commit = next))));
    hold(commit);
    return {
      ...{ path, env: {}, launcher: [] },
      async capture(ref, signal, onto = commit) {
        await lag();
        mishaps.mayBreakGit();
        const tree = new Map(trees.get(path));
        const written = differences(git.treeOf(onto), tree);
        const deleted = new Set(written.filter((one) => !tree.has(one)));
        const rest = { written, deleted, renames: new Map(), links: new Map() };
        return written.length > 0 ? { commit: git.commit(tree, onto), ...rest } : null;
      },
      async reset(next) {
        await lag();
        if (trees.has(path)) hold(next);
      },
      liftLimit: async () => false,
      release: () => checks.released(trees.delete(path)),
    };
  }

  async function runCommand(command, { place, paths, signal, timeoutSeconds }) {
    await process.pause(0);
    if (signal.aborted) return { exitCode: null, output: '', durationMs: 0 };
    const [program, argument] = command.split(' ');
    const { CLEVERAGENTS_PLAN_ID: planId, CLEVERAGENTS_SUBPLAN_ID: leafId } = place.variables;
    const job = {
      ...{ process, planId, leafId, argument, tree: trees.get(place.path) },
      files: paths.subjects.flatMap(({ file }) => file ?? []),
      isGuided: place.variables.CLEVERAGENTS_GUIDANCE !== undefined,
    };
    const { takesMs, finish, ended } = PROGRAMS[program](run, job);
    const [startMs, limitMs] = [Date.now(), (timeoutSeconds ?? Infinity) * 1000];
    let stop;
    const isWhole = await new Promise((resolve) => {
      const timer = setTimeout(() => resolve(takesMs <= limitMs), Math.min(takesMs, limitMs));
      // A command takes a moment to die, and may be done first.
      stop = () => setTimeout(() => resolve(clearTimeout(timer) && false), dice.between(1, 20));
      signal.addEventListener('abort', stop, { once: true });
    });
    signal.removeEventListener('abort', stop);
    const output = isWhole ? finish() : '';
    ended?.();
    return {
      exitCode: isWhole ? Number(output !== '') : null,
      output,
      durationMs: Date.now() - startMs,
    };
  }

  const pool = { take, room: async () => Infinity, close: async () => {} };
  return {
    shell: { run: runCommand, check: async () => {} },
    workspaces: { open: () => pool, sweep: async () => {} },
  };
}

/** Each starts a run, and says how long that takes. `finish` gives its complaint, or '' if it passes. */
const PROGRAMS = {
  work: (run, job) => work(run, job, job.files),
  step: (run, job) => work(run, job, [job.argument]),
  ':': () => ({ takesMs: 1, finish: () => '' }),

  goal: ({ marks }, { tree, files }) => ({
    takesMs: 5,
    finish: () => (files.every((file) => marks.inText(tree.get(file)).length > 0) ? '' : 'not yet'),
  }),

  fixup: ({ marks }, { tree }) => ({
    takesMs: 10,
    finish: () => tree.set('manifest', `${marks.inTree(tree).size} marks`) && '',
  }),

  check(run, job) {
    const { marks, dice, mishaps, checks } = run;
    const { tree, files, argument: stage } = job;
    const isFlaky = mishaps.strikes('flaky');
    const judged = [
      ...marks.inTree(tree, stage === 'leaf' || stage === 'group' ? files : undefined),
    ];
    return {
      takesMs: isFlaky && dice.chance(0.2) ? FOREVER_MS : dice.between(5, 120),
      ended: checks.validationStarted(job),
      finish() {
        const culprit = judged.find((mark) => isFaulty(run, stage, mark, judged, tree));
        if (culprit) return dice.chance(0.6) ? `${culprit.files[0]}:1: wrong` : 'a test failed';
        if (isFlaky) return 'a port was in use';
        for (const mark of judged) mark.passed.add(stage);
        run.passedTrees.add(`${stage} ${textOf(tree)}`);
        return '';
      },
    };
  },
};

/** A `merge` validation also fails for work that is sound by itself, but not in this company. */
function isFaulty({ marks }, stage, mark, others, tree) {
  if (mark.flaw === stage) return true;
  if (stage !== 'merge') return false;
  if (mark.awaits && marks.inText(tree.get(mark.awaits)).length === 0) return true;
  const clashes = (other) =>
    other !== mark && other.saw?.has(mark) === false && !mark.saw.has(other);
  return mark.saw !== undefined && others.some(clashes);
}

function work({ marks, dice, scenario, mishaps, checks }, job, files) {
  const { planId, leafId, tree, isGuided } = job;
  const strikes = (trouble) => mishaps.strikes(trouble);
  const mark = marks.add({
    planId,
    leafId,
    files,
    isGuided,
    voidBecause: 'its worker did not succeed',
  });
  const ended = checks.workerStarted(job, mark);
  const [fails, isIdle] = [strikes('failing'), strikes('idle')];
  const isSource = scenario.files.includes(files[0]);
  if (!isIdle) {
    if (strikes('flawed')) mark.flaw = dice.pick(STAGES);
    if (strikes('clashing')) mark.saw = marks.inTree(tree);
    if (isSource && strikes('early')) mark.awaits = dice.pick(scenario.files);
    mark.deletes = isSource && strikes('deleting') && tree.delete(junkOf(files[0]));
    mark.strays = isSource && strikes('straying');
    const others = [strikes('sharing') && 'shared', mark.strays && 'notes'].filter(Boolean);
    // It writes first, so that one which fails or is stopped leaves its work lying there.
    stamp(tree, isSource ? [...files, ...others] : files, mark);
  }
  const usualMs = strikes('slow') ? dice.between(500, 2200) : dice.between(1, 150);
  return {
    takesMs: strikes('hanging') ? FOREVER_MS : usualMs,
    ended,
    finish() {
      if (fails) return 'the worker gave up';
      mark.voidBecause = mark.strays ? 'it wrote outside its scope' : null;
      return '';
    },
  };
}
