import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';

import { wholeNumber } from '#dist/cli/options.js';

import { howToLookAround } from '../../examples/case.js';
import { Refusal } from './command.js';
import { reportOf, textOf } from './report.js';
import { runAll } from './runs.js';

const REFLECTIONS = { off: [false], on: [true], both: [false, true] };

function dollars(text) {
  if (/^\d{0,6}\.?\d+$/.test(text) && Number(text) >= 0.01) return Number(text);
  throw new InvalidArgumentError('It has to be a number from 0.01 up.');
}

function flagsOf(args, { tasks, print, progress }) {
  const names = tasks.map(({ name }) => name);
  const choice = (flags, description, choices, fallback) =>
    new Option(flags, description).choices(choices).default(fallback);
  return new Command('npm run evaluate --')
    .description('Measure a model on real packages. See docs/evaluation.md.')
    .requiredOption('--model <name>', 'anthropic/…, openai/… or one of your [models]')
    .option('--max-usd <dollars>', 'the most that the whole evaluation may cost', dollars, 20)
    .addOption(choice('--task <names...>', 'the tasks to run', names, names))
    .addOption(choice('--reflection <mode>', 'how to run each', Object.keys(REFLECTIONS), 'both'))
    .option('--parallel <n>', 'how many files are worked on at once', wholeNumber(1), 4)
    .addOption(choice('--format <format>', 'the form of the result', ['text', 'json'], 'text'))
    .option('--keep', 'keep the scratch folder, with the plans and their logs')
    .configureOutput({ writeOut: print, writeErr: progress })
    .exitOverride()
    .parse(args, { from: 'user' })
    .opts();
}

/** What has been paid for is printed, however the evaluation ends. */
async function measure(flags, { tasks, print, ...world }) {
  const { model, maxUsd, parallel } = flags;
  const found = { model, maxUsd, checkUsd: 0, runs: [] };
  const chosen = {
    tasks: tasks.filter(({ name }) => flags.task.includes(name)),
    reflections: REFLECTIONS[flags.reflection],
  };
  world.progress(`This evaluation spends at most $${maxUsd} on ${model}. --max-usd sets that.\n`);
  try {
    for await (const { checkUsd, run } of runAll({
      model,
      maxUsd,
      parallel,
      ...chosen,
      ...world,
    })) {
      if (run) found.runs.push(run);
      else found.checkUsd = checkUsd;
    }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    world.progress(`${error.message}\n`);
    return found.runs.length > 0 ? 1 : 2;
  } finally {
    const report = reportOf(found);
    if (found.runs.length > 0)
      print(flags.format === 'json' ? `${JSON.stringify(report, null, 2)}\n` : textOf(report));
  }
  return found.runs.some(({ stopped }) => stopped) ? 1 : 0;
}

/** `world` is `{ tasks, cwd, env, signal, print, progress }`. Resolves to the exit code. */
export async function evaluate(args, world) {
  let flags;
  try {
    flags = flagsOf(args, world);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode && 2;
    throw error;
  }
  const scratch = mkdtempSync(join(tmpdir(), 'agents-evaluation-'));
  try {
    return await measure(flags, { ...world, scratch });
  } finally {
    const place = { folder: scratch, home: join(scratch, 'home') };
    if (flags.keep) world.progress(`${howToLookAround(place)}\n`);
    // The plans' workspaces may still be on their way out.
    else rmSync(scratch, { recursive: true, force: true, maxRetries: 10 });
  }
}
