import { isDeepStrictEqual } from 'node:util';

import { ACCOUNTED, WANTED } from './promises.js';

/** `report` is the cached one, and `replayed` and `tree` come from a new reading of the journal. */
export function checkEnding(run, history, { report, replayed, tree }) {
  const { scenario } = run;
  const cached = { ...report, experience: undefined };
  const plain = (value) => JSON.parse(JSON.stringify(value));
  run.expect(
    ACCOUNTED,
    isDeepStrictEqual(plain(cached), plain(replayed)),
    'the cached report is not that of the facts',
  );
  const { outcome, files } = report;
  const isApplied = outcome === 'applied' || outcome === 'partial';
  run.expect(WANTED, !history.hasEnded || isApplied, `it is ${outcome}, and was applied`);
  run.expect(
    ACCOUNTED,
    outcome !== 'unchanged' || history.landed.size === 0,
    'it is unchanged, and was applied',
  );
  if (outcome === 'cancelled' && files.total === 0) return;

  const leavesOf = (node) => (node.kind === 'leaf' ? [node] : node.children.flatMap(leavesOf));
  const leaves = leavesOf(tree).map((node) => ({ ...history.leaves.get(node.id), node }));
  const own = leaves.filter(({ amends }) => !amends);
  const wanted = [...new Set(history.follows?.files ?? scenario.files)].sort();
  const listed = own.flatMap(({ node }) => node.files).sort();
  const isCut = outcome === 'cancelled' || history.follows?.subplans;
  run.expect(
    ACCOUNTED,
    isCut || isDeepStrictEqual(listed, wanted),
    `the tree has ${listed}, of ${wanted}`,
  );
  const { total, ...counts } = files;
  const counted = Object.values(counts).reduce((sum, amount) => sum + amount);
  run.expect(
    ACCOUNTED,
    total === listed.length && counted === total,
    `the report counts ${counted} of ${total} files`,
  );
  const changed = own
    .filter(({ node }) => node.outcome === 'completed')
    .flatMap(({ files }) => files);
  run.expect(
    ACCOUNTED,
    files.changed === changed.length,
    `the report has ${files.changed} files as changed`,
  );
  if (outcome === 'cancelled') return;

  for (const { title, marks, node } of leaves) {
    const isDone = node.outcome === 'completed' || node.outcome === 'unchanged';
    const isLeft = outcome === 'partial' && node.error !== null;
    run.expect(
      ACCOUNTED,
      isDone || isLeft,
      `the plan is ${outcome}, and ${title} is ${node.state}`,
    );
    const isAsSaid = (mark) => history.landed.has(mark) === (node.outcome === 'completed');
    run.expect(
      ACCOUNTED,
      marks.every(isAsSaid),
      `${title} is ${node.outcome}, and the branch says otherwise`,
    );
  }
  const stray = [...history.landed].find(
    (mark) => !leaves.some(({ marks }) => marks.includes(mark)),
  );
  run.expect(ACCOUNTED, !stray, `${stray?.name} was applied, and is no leaf's work`);
}
