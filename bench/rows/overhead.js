// What the product itself costs, with leaves that do nothing.
import { execFileSync } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';

import { agents } from '../../examples/case.js';
import { measure, timed } from '../support/measure.js';
import { makeRepository } from '../support/monorepo.js';
import { median, rounded } from '../support/table.js';

const PARALLEL = 10;
const LARGE = 50_000;
const SMALL = 5000;
const STARTS = 11;
const PEERS = new URL('../peers/', import.meta.url);
const NO_OP_PLAN = new URL('../support/no-op-plan.js', import.meta.url);

const product = (numbers) => numbers.reduce((a, b) => a * b);

/** Folders within folders, with so many entries at each level. The last level is of files. */
function pathsOf([fanOut, ...below]) {
  const names = Array.from({ length: fanOut }, (_, n) => `n${n}`);
  if (below.length === 0) return names.map((name) => `${name}.txt`);
  return names.flatMap((name) => pathsOf(below).map((path) => `${name}/${path}`));
}

function placeFor(bench, fanOuts) {
  const files = () => pathsOf(fanOuts).map((path) => [path, 'text\n']);
  const make = (folder) => makeRepository(folder, files());
  return { folder: bench.repository(`no-op-${fanOuts.join('x')}`, make), home: bench.newHome() };
}

const noOpPlan = ({ folder, home }, ...args) =>
  measure(NO_OP_PLAN, folder, home, PARALLEL, ...args);

function runOurs(bench, fanOuts) {
  const place = placeFor(bench, fanOuts);
  const run = noOpPlan(place);
  if (run.done !== product(fanOuts) || run.depth < fanOuts.length)
    throw new Error(`The plan ran ${run.done} leaves in ${run.depth} levels.`);
  return {
    ...run,
    place,
    journalMegabytes: statSync(join(place.home, 'journal.db')).size / 2 ** 20,
  };
}

/** Three rows need it, and it takes long. */
const largeRuns = [];
const runLarge = (bench, round) => (largeRuns[round] ??= runOurs(bench, [LARGE]));

function runPeer(bench, fanOuts) {
  if (!existsSync(new URL('node_modules/.package-lock.json', PEERS)))
    execFileSync('npm', ['ci', '--no-audit', '--no-fund'], { cwd: PEERS, stdio: ['ignore', 2, 2] });
  const database = join(bench.newHome(), 'checkpoints.db');
  const run = measure(new URL('langgraph.js', PEERS), database, PARALLEL, ...fanOuts);
  if (run.done !== product(fanOuts)) throw new Error(`LangGraph ran ${run.done} steps.`);
  return run;
}

function besidePeer(fanOuts) {
  const cost = (seconds, megabytes) => `${rounded(seconds)} s in ${rounded(megabytes)} MB`;
  return {
    describe: (s) => `${cost(s.ours, s.ourMegabytes)} and ${cost(s.peer, s.peerMegabytes)}`,
    round(bench) {
      const [peer, ours] = [runPeer(bench, fanOuts), runOurs(bench, fanOuts)];
      const megabytes = { ourMegabytes: ours.megabytes, peerMegabytes: peer.megabytes };
      return { ours: ours.seconds, peer: peer.seconds, ...megabytes };
    },
  };
}

const asFast = (atLeast) => ({
  of: (s) => s.peer / s.ours,
  said: (x) => `${x} times as fast`,
  atLeast,
});

export const flat = {
  work: '10,000 no-op leaves, 10 at once',
  beside: 'LangGraph with `Send`',
  figures: [
    asFast(2),
    { of: (s) => s.ourMegabytes / s.peerMegabytes, said: (x) => `${x} of the memory`, atMost: 1 },
  ],
  ...besidePeer([10_000]),
};

export const tree = {
  work: 'the same on a tree of branching 6 and depth 4',
  beside: 'LangGraph with nested subgraphs',
  figures: [asFast(1.3)],
  ...besidePeer([6, 6, 6, 6]),
};

export const growth = {
  work: '50,000 no-op leaves',
  beside: 'our own 5,000',
  figures: [
    { of: (s) => s.large / s.small, said: (x) => `${x} times the time`, atMost: 11 },
    {
      of: (s) => s.largeJournal / s.smallJournal,
      said: (x) => `${x} times the journal`,
      atMost: 11,
    },
    { of: (s) => s.megabytes, said: (x) => `${x} MB`, atMost: 400 },
  ],
  describe: (s) =>
    `${rounded(s.large)} s and ${rounded(s.small)} s; journals of ${rounded(s.largeJournal)} and ${rounded(s.smallJournal)} MB`,
  round(bench, round) {
    const [small, large] = [runOurs(bench, [SMALL]), runLarge(bench, round)];
    const journals = { smallJournal: small.journalMegabytes, largeJournal: large.journalMegabytes };
    return { small: small.seconds, large: large.seconds, megabytes: large.megabytes, ...journals };
  },
};

export const show = {
  work: '`plan show` on a plan of 50,000 no-op leaves',
  beside: '`node -e 0`',
  figures: [{ of: (s) => s.ours / s.bare, said: (x) => `${x} times the time`, atMost: 4 }],
  describe: ({ ours, bare }) => `${rounded(ours * 1000)} ms and ${rounded(bare * 1000)} ms`,
  round(bench, round) {
    const { id, place } = runLarge(bench, round);
    const pairs = Array.from({ length: STARTS }, () => {
      const [ours, { stdout }] = timed(() => agents(place, ['plan', 'show', id]));
      if (!stdout.includes(`${LARGE} unchanged`)) throw new Error(`It showed: ${stdout}`);
      return { ours, bare: timed(() => execFileSync(process.execPath, ['-e', '0']))[0] };
    });
    return { ours: median(pairs.map((p) => p.ours)), bare: median(pairs.map((p) => p.bare)) };
  },
};

export const resume = {
  work: 'resuming that plan at 99%, until its first leaf starts',
  beside: 'the whole run',
  figures: [{ of: (s) => (100 * s.ours) / s.whole, said: (x) => `${x}% of the time`, atMost: 5 }],
  describe: ({ ours, whole }) => `${rounded(ours)} s and ${rounded(whole)} s`,
  round(bench, round) {
    const place = placeFor(bench, [LARGE]);
    const stopped = noOpPlan(place, '--stop-after', LARGE * 0.99);
    const resumed = noOpPlan(place, '--resume', stopped.id);
    if (resumed.done > LARGE * 0.01 + PARALLEL) throw new Error(`It ran ${resumed.done} leaves.`);
    return { ours: resumed.secondsToFirst, whole: runLarge(bench, round).seconds };
  },
};
