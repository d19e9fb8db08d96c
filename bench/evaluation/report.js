import { dollars } from '#dist/domain/wording.js';

const SUMMED = 'passed total tokens cost_usd plan act observe drafts drafts_changed'.split(' ');

const withRate = (row) => ({ ...row, pass_rate: row.passed / row.total });

function totalOf(runs) {
  const sum = (key) => runs.reduce((total, run) => total + run[key], 0);
  return runs.length > 0
    ? withRate(Object.fromEntries(SUMMED.map((key) => [key, sum(key)])))
    : null;
}

const totalsOf = (runs) => ({
  off: totalOf(runs.filter(({ reflection }) => !reflection)),
  on: totalOf(runs.filter(({ reflection }) => reflection)),
});

/** Only tasks that ran to their end both ways say anything about reflection. */
function effectOf(runs) {
  const whole = runs.filter(({ stopped }) => stopped === null);
  const pairs = whole.filter((run) => whole.some((one) => one !== run && one.task === run.task));
  const tasks = [...new Set(pairs.map(({ task }) => task))];
  return tasks.length > 0 ? { tasks, ...totalsOf(pairs) } : null;
}

export const reportOf = ({ model, maxUsd, checkUsd, runs }) => ({
  model,
  cap_usd: maxUsd,
  cost_usd: checkUsd + (totalOf(runs)?.cost_usd ?? 0),
  runs: runs.map(withRate),
  totals: totalsOf(runs),
  reflection: effectOf(runs),
});

const percent = (rate) => `${Math.round(100 * rate)}%`;
const modeOf = ({ reflection }) => (reflection ? 'on' : 'off');

const COLUMNS = {
  task: ({ task, stopped }) => (stopped ? `${task} (stopped)` : task),
  reflection: modeOf,
  passed: ({ passed, total }) => `${passed}/${total}`,
  rate: ({ pass_rate }) => percent(pass_rate),
  tokens: ({ tokens }) => tokens.toLocaleString('en-US'),
  cost: ({ cost_usd }) => dollars(cost_usd),
  plan: ({ plan }) => `${plan}`,
  act: ({ act }) => `${act}`,
  observe: ({ observe }) => `${observe}`,
  'drafts changed': (row) => (row.reflection ? `${row.drafts_changed}/${row.drafts}` : '-'),
};
const WORD_COLUMNS = 2;

function tableOf(rows) {
  const columns = Object.entries(COLUMNS).map(([title, cellOf], index) => {
    const cells = [title, ...rows.map(cellOf)];
    const width = Math.max(...cells.map(({ length }) => length));
    return cells.map((cell) => (index < WORD_COLUMNS ? cell.padEnd(width) : cell.padStart(width)));
  });
  return columns[0].map((_, line) => columns.map((cells) => cells[line]).join('  '));
}

const effectLines = ({ tasks, off, on }) => [
  `On ${tasks.join(', ')}, reflection changed ${on.drafts_changed} of ${on.drafts} drafts.`,
  `Without it ${percent(off.pass_rate)} passed for ${dollars(off.cost_usd)}, and with it ${percent(on.pass_rate)} for ${dollars(on.cost_usd)}.`,
];

function faultLines(run) {
  const faults = run.files.filter(({ fault }) => fault !== null);
  if (faults.length === 0 && !run.stopped) return [];
  return [
    `${run.task}, reflection ${modeOf(run)}${run.stopped ? `, stopped: ${run.stopped.split('\n')[0]}` : ':'}`,
    ...faults.map(({ file, fault }) => `  ${file}: ${fault.split('\n')[0]}`),
  ];
}

export function textOf({ model, cap_usd, cost_usd, runs, totals, reflection }) {
  const all = Object.entries(totals).flatMap(([mode, total]) =>
    total ? [{ ...total, task: 'all', reflection: mode === 'on' }] : [],
  );
  return [
    runs.flatMap(faultLines),
    tableOf([...runs, ...all]),
    reflection ? effectLines(reflection) : [],
    [`${model} cost ${dollars(cost_usd)} in all, under a cap of ${dollars(cap_usd)}.`],
  ]
    .filter((lines) => lines.length > 0)
    .map((lines) => `${lines.join('\n')}\n`)
    .join('\n');
}
