// Prints the table of docs/performance.md.
import { parseArgs } from 'node:util';

import { ROWS, TABLE } from './rows/index.js';
import { Bench } from './support/bench.js';
import { detailsOf, machineLine, resultOf, tableOf } from './support/table.js';

const USAGE = `Usage: npm run bench -- [ROW...] [ROUNDS] [--keep FOLDER]
The rows are: ${Object.keys(ROWS).join(', ')}.`;

function refuse(cause) {
  console.error(`${cause}\n${USAGE}`);
  process.exit(2);
}

function readArguments() {
  try {
    return parseArgs({ allowPositionals: true, options: { keep: { type: 'string' } } });
  } catch (error) {
    return refuse(error.message);
  }
}

const { values, positionals } = readArguments();
const isCount = (word) => /^[1-9]\d*$/.test(word);
const rounds = Number(positionals.findLast(isCount) ?? 3);
const names = positionals.filter((word) => !isCount(word));
const stranger = names.find((name) => !Object.hasOwn(ROWS, name));
if (stranger !== undefined) refuse(`There is no row "${stranger}".`);

// Or the rows that run embedded would put their plans on the user's cluster.
delete process.env.NATS_URL;

const bench = new Bench(values.keep);
try {
  const [results, details] = [[], []];
  for (const name of names.length > 0 ? names : TABLE) {
    const samples = [];
    for (let round = 1; round <= rounds; round++) {
      samples.push(await ROWS[name].round(bench, round));
      console.error(`${name}, round ${round}: ${ROWS[name].describe(samples.at(-1))}`);
    }
    results.push(resultOf(name, ROWS[name], samples));
    details.push(detailsOf(name, ROWS[name], samples));
  }
  const tables = [results, ...details].filter((lines) => lines.length > 0).map(tableOf);
  console.log(`${tables.join('\n\n')}\n\nMedians of ${rounds}. ${machineLine()}`);
} finally {
  bench.close();
}
