// Times overlay workspaces beside pooled checkouts: node bench/workspaces.js [FILES [ROUNDS]]
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';

import { chunk, sum } from '#dist/domain/collections.js';
import { Repository } from '#dist/services/git/repository.js';
import { thisMachine } from '#dist/services/machine/machine.js';
import { localShell } from '#dist/services/shell/local-shell.js';
import { localWorkspaces } from '#dist/services/workspace/workspaces.js';

import { median } from './support/table.js';

const [files = 50_000, rounds = 3] = process.argv.slice(2).map(Number);
/** As when a batch of ten leaves has been merged. */
const FILES_PER_MOVE = 10;
/** An overlay is mounted anew about once in so many moves, so a round is the mean over these. */
const MOVES_PER_ROUND = 12;
const FURTHER_WORKSPACES = 3;

const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'agents-bench-')));
const root = join(scratch, 'repository');
const { signal } = new AbortController();

const git = (args, input) => execFileSync('git', args, { cwd: root, input }).toString().trimEnd();
const pathOf = (n) => `src/p${Math.floor(n / 1000)}/m${Math.floor(n / 25) % 40}/f${n}.js`;
const mean = (values) => sum(values, Number) / values.length;

/** The first commit, and one more for each move. */
function generate() {
  mkdirSync(root);
  git(['init', '--quiet', '--initial-branch=main']);
  const data = (text) => `data ${text.length}\n${text}\n`;
  const commit = (version, numbers) =>
    `commit refs/heads/main\ncommitter bench <bench@example.invalid> 0 +0000\n${data('commit')}` +
    numbers
      .map((n) => `M 100644 inline ${pathOf(n)}\n${data(`// ${n} ${version}\n`.repeat(40))}`)
      .join('');
  const range = (length, at) => Array.from({ length }, (_, n) => at(n));
  const moves = range(rounds * MOVES_PER_ROUND, (move) =>
    commit(
      move + 1,
      range(FILES_PER_MOVE, (n) => ((move * FILES_PER_MOVE + n) * 7919) % files),
    ),
  );
  git(['fast-import', '--quiet'], commit(0, range(files, Number)) + moves.join(''));
  return git(['rev-list', '--reverse', 'main']).split('\n');
}

async function timed(times, work) {
  const startMs = performance.now();
  const result = await work();
  times.push(performance.now() - startMs);
  return result;
}

/** A wrong answer has no time. */
async function leaf(pool, head, number) {
  const workspace = await pool.take(head, { signal });
  const file = pathOf((number * 104_729) % files);
  const [program, ...args] = [...workspace.launcher, 'sh', '-c', `echo edited >> ${file}`];
  execFileSync(program, args, { cwd: workspace.path, env: workspace.env });
  const capture = await workspace.capture(`refs/cleveragents/bench/${number}`, signal);
  workspace.release();
  return () => {
    if (git(['diff', '--name-only', head, capture.commit]) === file) return;
    throw new Error(`The change to ${file} was captured wrongly.`);
  };
}

const kinds = [];
try {
  const [base, ...heads] = generate();
  const repository = await Repository.open(root, process.env);
  const workspaces = localWorkspaces(join(scratch, 'workspaces'), localShell, thisMachine);
  for (const overlay of [false, true]) {
    const settings = { overlay, dependencies: [], caches: ['target'] };
    const pool = workspaces.open(repository, { planId: String(overlay), fence: 1, settings });
    const times = { first: [], further: [], moved: [], unmoved: [] };
    kinds.push({ pool, times });
    const held = [await timed(times.first, () => pool.take(base, { signal }))];
    if (overlay && held[0].launcher.length === 0) throw new Error('Overlays do not work here.');
    while (held.length <= FURTHER_WORKSPACES)
      held.push(await timed(times.further, () => pool.take(base, { signal })));
    for (const workspace of held) workspace.release();
  }
  // Otherwise the first commits would wait for the disk to take those checkouts.
  execFileSync('sync');
  // They take turns, so that both meet the same load.
  for (const [move, head] of heads.entries()) {
    for (const { pool, times } of kinds) {
      (await timed(times.moved, () => leaf(pool, head, 2 * move)))();
      (await timed(times.unmoved, () => leaf(pool, head, 2 * move + 1)))();
    }
  }

  for (const { times } of kinds) {
    for (const key of ['moved', 'unmoved'])
      times[key] = chunk(times[key], MOVES_PER_ROUND).map(mean);
  }
  console.log(`${files} files, on ${availableParallelism()} cores with ${git(['--version'])}`);
  const rows = {
    moved: 'take at a moved head, edit, capture, release',
    unmoved: 'the same at an unmoved head',
    first: 'the first workspace',
    further: 'each further workspace',
  };
  for (const [key, title] of Object.entries(rows)) {
    const [pooled, overlaid] = kinds.map(({ times }) => median(times[key]));
    const figures = `pool ${pooled.toFixed(1)} ms, overlay ${overlaid.toFixed(1)} ms`;
    const ratio = `ratio ${(pooled / overlaid).toFixed(2)}`;
    console.log(`${title}: ${figures}, ${ratio} (median of ${kinds[0].times[key].length})`);
  }
} finally {
  await Promise.all(kinds.map(({ pool }) => pool.close()));
  execFileSync('rm', ['-rf', scratch]);
}
