import { fileURLToPath } from 'node:url';

const PROGRAM = fileURLToPath(new URL('acp-agent.js', import.meta.url));

/**
 * The `[agents.NAME]` table of a scripted agent. `turn` answers a prompt, and `start` and `open`
 * may answer `initialize` and `session/new`. They run in the agent's process, with what it hands
 * them and none of the test's variables.
 */
export function scripted(turn, { start, open, variables, ...table } = {}) {
  const ACP_SCRIPT = `{ turn: ${turn}, start: ${start}, open: ${open} }`;
  return {
    command: [process.execPath, PROGRAM],
    variables: { ...variables, ACP_SCRIPT },
    ...table,
  };
}
