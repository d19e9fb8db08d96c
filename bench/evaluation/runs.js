// Runs each task as a plan of the real command, in a scratch folder with a home of its own.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { stringify } from 'smol-toml';

import { git, startRepository } from '../../examples/case.js';
import { agentsJson, Refusal } from './command.js';
import { faultOf } from './rules.js';

/** So high that the dollars are what ends a plan. */
const MAX_TOKENS = 100_000_000;
const GUARD_TRIPPED = 5;

const capOf = (usd) => [
  ...['--set', `guards.budget.max_llm_cost_usd=${usd}`],
  ...['--set', `guards.budget.max_llm_tokens=${MAX_TOKENS}`],
];

/** Of the user's settings only the models are taken, so that all users measure the same thing. */
async function makeHome({ scratch, cwd, env }) {
  const models = {};
  for (const { key, value } of await agentsJson(['config', 'show', 'models'], { cwd, env })) {
    const [, name, field] = /^models\.(.+)\.(\w+)$/.exec(key);
    if (value !== null) models[name] = { ...models[name], [field]: value };
  }
  const home = join(scratch, 'home');
  mkdirSync(home);
  writeFileSync(join(home, 'config.toml'), stringify({ models }));
  return home;
}

/** A plan with nothing to do still checks its model's key, name, price and server. */
async function checkModel({ scratch, model, maxUsd, env, signal }) {
  const cwd = join(scratch, 'check');
  mkdirSync(cwd);
  writeFileSync(join(cwd, 'done'), '');
  startRepository(cwd, 'Start');
  const flags = ['--files', 'done', '--done-when', 'true', '--model', model, ...capOf(maxUsd)];
  const plan = await agentsJson(['run', 'Check the model', ...flags], { cwd, env, signal });
  if (plan.exitCode !== 0) throw new Refusal(plan.reason);
  return plan.execution_metrics.llm_cost_usd;
}

function fetchInto(folder, task) {
  try {
    task.fetch(folder);
  } catch (error) {
    throw new Refusal(`The package of ${task.name} could not be fetched. ${error.message}`);
  }
  return { folder, base: git(folder, 'rev-parse', 'HEAD') };
}

async function runPlan({ task, isReflecting, capUsd, place }, { model, parallel, ...options }) {
  const agents = (...args) => agentsJson(args, { ...options, cwd: place.folder });
  git(place.folder, 'reset', '--quiet', '--hard', place.base);
  const plan = await agents(
    ...['run', task.goal, ...task.files.flatMap((file) => ['--files', file]), ...task.flags],
    ...['--model', model, '--validate', 'npm test', '--protect', 'test/**'],
    ...['--keep-going', '--profile', 'auto', '--parallel', String(parallel)],
    ...['--set', `reflection.rounds=${Number(isReflecting)}`, ...capOf(capUsd)],
  );
  // What was finished before a guard tripped has passed the same validations.
  if (plan.exitCode === GUARD_TRIPPED && plan.files.changed > 0)
    await agents('plan', 'apply', plan.id, '--ready');
  return plan;
}

function resultOf({ task, isReflecting, capUsd, place }, plan) {
  const files = task.files.map((file) => {
    const failure = plan.failures.find(({ title }) => title === file);
    return { file, fault: failure?.error ?? faultOf(task, file, place) };
  });
  const { transitions, reflections } = plan.agent_metrics ?? {};
  const { plan: planned = 0, act = 0, observe = 0 } = transitions ?? {};
  const hasRunAll = plan.state === 'TERMINATED' || plan.reason_code === 'nothing_passed';
  return {
    task: task.name,
    reflection: isReflecting,
    plan_id: plan.id,
    cap_usd: capUsd,
    stopped: hasRunAll ? null : plan.reason,
    passed: files.filter(({ fault }) => fault === null).length,
    total: files.length,
    tokens: plan.execution_metrics.llm_tokens,
    cost_usd: plan.execution_metrics.llm_cost_usd,
    plan: planned,
    act,
    observe,
    drafts: reflections?.total ?? 0,
    drafts_changed: reflections?.changed ?? 0,
    files,
  };
}

/**
 * Yields the result of each task under each of `reflections`, and first what the check of the
 * model cost. The plans' caps are fixed shares of the rest, so none can starve a later one.
 */
export async function* runAll({ tasks, reflections, ...given }) {
  const { scratch, maxUsd, signal, progress } = given;
  const options = { ...given, env: { ...given.env, CLEVERAGENTS_HOME: await makeHome(given) } };
  const checkUsd = await checkModel(options);
  yield { checkUsd };

  const fileRuns = tasks.flatMap(({ files }) => files).length * reflections.length;
  for (const task of tasks) {
    progress(`Fetching the package of ${task.name}\n`);
    const place = fetchInto(join(scratch, task.name), task);
    const capUsd = Math.floor((1e6 * (maxUsd - checkUsd) * task.files.length) / fileRuns) / 1e6;
    for (const isReflecting of reflections) {
      if (signal?.aborted) throw new Refusal('Interrupted.');
      progress(`Running ${task.name} with reflection ${isReflecting ? 'on' : 'off'}\n`);
      const run = { task, isReflecting, capUsd, place };
      const plan = await runPlan(run, options);
      yield { run: resultOf(run, plan) };
      if (signal?.aborted || plan.reason_code === 'worker_blocked') throw new Refusal(plan.reason);
    }
  }
}
