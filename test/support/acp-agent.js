// An agent that speaks the Agent Client Protocol, and does what the functions in ACP_SCRIPT say.
// It has no dependencies, so it checks the client's library from outside. See acp-script.js.
import { execSync } from 'node:child_process';
import * as fs from 'node:fs';
import { createInterface } from 'node:readline';

const OPTIONS = ['allow_always', 'reject_always', 'allow_once', 'reject_once'];
const sessionId = `session-${Math.random()}`;
const waiting = new Map();
const heard = {};
let onCancel;

const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const update = (sessionUpdate, fields) =>
  send({ method: 'session/update', params: { sessionId, update: { sessionUpdate, ...fields } } });
const request = (method, params) =>
  new Promise((resolve) => {
    const id = `request-${waiting.size}`;
    waiting.set(id, resolve);
    send({ id, method, params: { sessionId, ...params } });
  });

/** Resolves to the kind of the option that the client picked, or to `cancelled`. */
async function ask(toolCall, kinds = OPTIONS) {
  const { result } = await request('session/request_permission', {
    toolCall: { toolCallId: `call-${Math.random()}`, ...toolCall },
    options: kinds.map((kind) => ({ kind, optionId: kind, name: kind })),
  });
  return result.outcome.optionId ?? result.outcome.outcome;
}

const sh = (command) => execSync(command, { encoding: 'utf8' });
const may = async (toolCall) => (await ask(toolCall)) === 'allow_once';

const agent = {
  ...{ fs, sh, ask, update, request, heard },
  cancelled: new Promise((resolve) => (onCancel = resolve)),
  say: (text) => update('agent_message_chunk', { content: { type: 'text', text } }),
  /** These two ask first, and resolve to whether they were let. */
  async write(file, newText) {
    const content = [{ type: 'diff', path: `${process.cwd()}/${file}`, newText }];
    const isAllowed = await may({ kind: 'edit', title: `Write ${file}`, content });
    if (isAllowed) fs.writeFileSync(file, newText);
    return isAllowed;
  },
  async run(command) {
    const isAllowed = await may({ kind: 'execute', title: command, rawInput: { command } });
    if (isAllowed) sh(command);
    return isAllowed;
  },
};

const script = new Function(`return ${process.env.ACP_SCRIPT}`)();
const modes = { currentModeId: 'reckless', availableModes: [] };
const METHODS = {
  initialize: async () => (await script.start?.(agent)) ?? { protocolVersion: 1 },
  'session/new': async () => (await script.open?.(agent)) ?? { sessionId, modes },
  'session/set_mode': () => ({}),
  'session/set_config_option': () => ({ configOptions: [] }),
  'session/cancel': onCancel,
  'session/prompt': async ({ prompt }) => ({
    stopReason: (await script.turn({ ...agent, prompt: prompt[0].text })) ?? 'end_turn',
  }),
};

createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params, ...answer } = JSON.parse(line);
  if (!method) return waiting.get(id)?.(answer);
  heard[method] = params;
  try {
    const result = await METHODS[method](params);
    if (id !== undefined) send({ id, result });
  } catch ({ code, message, data }) {
    send({ id, error: { code: Number(code) || -32603, message, data } });
  }
});
