import { PACES_MS, runsToSort } from '../support/simulated-queue.js';

const SEEDS = 200;

async function p95At(paceMs, firstSeed) {
  const runs = [];
  for (let seed = firstSeed; seed < firstSeed + SEEDS; seed++)
    runs.push(await runsToSort({ leaves: 1000, bad: 10, paceMs, seed }));
  return runs.sort((a, b) => a - b)[Math.ceil(SEEDS * 0.95) - 1];
}

export const badLeaves = {
  work: '1,000 leaves of which 10 are bad, at the worst pace of arrival',
  beside: 'the least possible, 78',
  figures: [{ of: (s) => s.worst, said: (x) => `${x} validation runs at p95`, atMost: 100 }],
  describe: ({ best, worst }) => `from ${best} to ${worst} runs`,
  async round(_, round) {
    const figures = [];
    for (const paceMs of PACES_MS) figures.push(await p95At(paceMs, round * SEEDS));
    return { best: Math.min(...figures), worst: Math.max(...figures) };
  },
};
