// Gives a project a scripted model, which it reaches over a provider's real wire format.
import * as fs from 'node:fs';
import { join } from 'node:path';

import { stringify } from 'smol-toml';

import { modelServer } from './model-server.js';

export const DONE = { text: 'Done.' };

export const call = (name, input) => ({ name, input });
export const calls = (...list) => ({ calls: list });
export const shell = (command) => call('shell_exec', { command });
export const write = (path, content = 'edited\n') => call('file_write', { path, content });

/** The title of the leaf that a request is for. */
export const leafOf = ({ messages }) => /^Your part: (.*)$/m.exec(messages[0].text)?.[1];

/** How many replies the conversation has had. */
export const turnOf = ({ messages }) => messages.filter(({ role }) => role === 'assistant').length;

export const isResumed = ({ messages }) => messages[0].text.includes('<checkpoint>');

/** Gives these replies in each conversation, and then ends it. One may be a function of the request. */
export const inTurn =
  (...replies) =>
  (request) => {
    const reply = replies[turnOf(request)] ?? DONE;
    return typeof reply === 'function' ? reply(request) : reply;
  };

/** Writes the leaf's file, and ends. */
export const EDITS = inTurn((request) => calls(write(leafOf(request))));

/** Adds `[models.NAME]` to the user's config. Call it before the project's runtime is first used. */
export async function addModel(project, script, options = {}) {
  const { name = 'local', provider = 'openai-compatible', server: serving, ...table } = options;
  const server = await modelServer(script, serving);
  const models = { [name]: server.settings(provider, table) };
  fs.appendFileSync(join(project.home, 'config.toml'), `\n${stringify({ models })}\n`);
  Object.assign(project.env, server.env);
  return server;
}

/** Runs a plan on the text files, with the model as its worker. `rounds` of reflection are off unless given. */
export function runModel(project, settings = {}, options = {}) {
  return project.runtime.plans.run('The goal', {
    ...options,
    settings: {
      workers: [{ model: 'local' }],
      reflection: { rounds: 0 },
      ...settings,
      scope: { include: ['**/*.txt'], ...settings.scope },
    },
  });
}

export async function factsOf(project, id, type) {
  return (await project.events(id)).filter((event) => event.type === type).map(({ data }) => data);
}

export const WHY = { reason: 'Because.', confidence: 0.8 };
export const propose = ({ scope, commands = [], split, instructions }) =>
  calls(
    call('propose_strategy', {
      scope: { include: ['src/**'], ...WHY, ...scope },
      validations: { commands, ...WHY },
      split: { into: 'by_file', ...WHY, ...split },
      instructions,
    }),
  );
export const isStrategist = ({ tools }) => tools.includes('propose_strategy');
export const withStrategist =
  (strategist, leaves = EDITS) =>
  (request) =>
    (isStrategist(request) ? strategist : leaves)(request);
