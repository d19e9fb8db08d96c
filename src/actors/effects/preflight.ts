import { posix } from 'node:path';

import type { Prompt } from '../../domain/agent/conversation.js';
import { groupBy } from '../../domain/collections.js';
import { checkFunctions } from '../../domain/functions.js';
import { demandForVm } from '../../domain/gate/tier.js';
import { enforced, isAbout, judgeOf } from '../../domain/prevention/invariants.js';
import { Problem } from '../../domain/problem.js';
import { commandsAmong, modelsAmong } from '../../domain/settings/workers.js';
import { withAllWorkers } from '../../domain/turns.js';
import { claimsOf } from '../../domain/work.js';
import { callModel } from '../agent/model-call.js';
import type { Workbench } from '../workbench.js';
import type { Task, Workshop } from '../workshop.js';
import { objectionToSetup } from './validation.js';

const PROBE: Prompt = {
  stable: 'Say OK.',
  tools: [],
  messages: [{ role: 'user', text: 'Ready?' }],
};
/** OpenAI takes no lower limit. */
const PROBE_OUTPUT_TOKENS = 16;
/** A local server may have to load the model first. */
const PROBE_TIMEOUT_MS = 180_000;

/** One clear error for a command, a model or an agent that cannot work, in place of the same in every leaf. */
export const preflight: Task<'preflight'> = async (shop, signal, { base, withWorkers }) => {
  try {
    await checkCommands(shop, base, signal);
    if (withWorkers) await checkWorkers(shop, base, signal);
    return { objection: null };
  } catch (error) {
    return { objection: objectionToSetup(shop, error, signal) };
  }
};

async function checkCommands(shop: Workbench, base: string, signal: AbortSignal): Promise<void> {
  const { services, settings } = shop;
  const { before, fixup, after } = settings.steps;
  checkFunctions(services.functions, withAllWorkers(settings, shop.record.tree));
  const hasBefore = before !== undefined;
  await shop.inWorkspace(base, { signal }, async (workspace) => {
    const place = shop.placeIn(workspace);
    const check = async (command: string | undefined, mayBeMade: boolean): Promise<void> => {
      // In a VM, the step before may install any program.
      if (command === undefined || (mayBeMade && shop.premises.demandsVm)) return;
      await services.shell.check(command, place, mayBeMade, signal);
    };
    await check(before, false);
    for (const command of commandsAmong(withAllWorkers(settings, shop.record.tree).workers))
      await check(command, hasBefore);
    for (const command of [settings.scope.done_when, fixup]) await check(command, hasBefore);
    await check(after, true);
    for (const { run, required, baseline } of settings.validations) {
      if (required) await check(run, hasBefore || baseline !== 'pass');
    }
    for (const invariant of enforced(settings, 'apply'))
      await check(invariant.check, hasBefore || invariant.when === 'apply');
  });
}

async function checkWorkers(shop: Workbench, base: string, signal: AbortSignal): Promise<void> {
  const { services, kit } = shop;
  const settings = withAllWorkers(shop.settings, shop.record.tree);
  await services.ownTools();
  await checkModels(shop, modelsAmong(settings.workers), signal);
  if (modelsAmong(settings.workers).length > 0) await kit.mcpTools();
  for (const worker of settings.workers) {
    if (worker.kind !== 'agent' || kit.checked.has(`agent ${worker.agent}`)) continue;
    const demand = demandForVm(shop.record.status.config);
    if (demand) {
      const message = `${demand} The outside agent ${worker.agent} cannot run in one.`;
      throw new Problem('bad_input', message, 'Use a model or a command as the worker.');
    }
    const agent = await services.openOutsideAgent(worker.agent, settings.agents);
    await shop.inWorkspace(base, { signal }, (workspace) =>
      agent.check(shop.placeIn(workspace), signal),
    );
    kit.checked.add(`agent ${worker.agent}`);
  }
}

/** The same for the judge of invariants, and for a pattern that cannot be read. */
export async function checkInvariants(shop: Workshop, signal: AbortSignal): Promise<void> {
  const { settings, services, record } = shop;
  await checkModels(shop, [judgeOf(settings) ?? []].flat(), signal);
  for (const invariant of enforced(settings, 'apply')) {
    if (invariant.forbid_code === undefined) continue;
    const paths = record.tree.leaves.flatMap((leaf) => [...leaf.files, ...claimsOf(leaf)]);
    const kinds = groupBy(
      paths.filter((path) => isAbout(invariant, path)),
      (path) => posix.extname(path),
    );
    for (const [path = ''] of kinds.values())
      await services.matchCode(invariant.forbid_code, { path, text: '' });
  }
}

export async function checkModels(
  shop: Workbench,
  names: readonly string[],
  signal: AbortSignal,
): Promise<void> {
  for (const name of names) await checkModel(shop, name, signal);
}

/** Listings miss aliases, and some servers have none. A call of a few tokens then settles it. */
async function checkModel(shop: Workbench, name: string, signal: AbortSignal): Promise<void> {
  if (shop.kit.checked.has(`model ${name}`)) return;
  const model = await shop.kit.model(name);
  if (!(await model.isListed(signal))) {
    const call = {
      prompt: PROBE,
      level: 0,
      maxOutputTokens: PROBE_OUTPUT_TOKENS,
      timeoutMs: PROBE_TIMEOUT_MS,
    };
    const answer = await callModel({ shop, leaf: null, model }, call, signal);
    const hint = `Check the server, and the settings of ${name}.`;
    if (answer.kind === 'lost') throw new Problem('bad_input', answer.message, hint);
    const end = answer.kind === 'ended' ? answer.end : null;
    if (end?.kind === 'halted') (await shop.gatekeeper()).trip(end.violation);
    if (end?.kind === 'blocked')
      throw new Problem('bad_input', end.reason.message, end.reason.hint);
    if (end?.kind === 'failed') throw new Problem('bad_input', end.failure.message, hint);
  }
  shop.kit.checked.add(`model ${name}`);
}
