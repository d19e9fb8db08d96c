import type { Shell } from '../shell/shell.js';
import type { OpenOutsideAgent } from './outside-agent.js';
import { recipeFor } from './recipe.js';

/** Room for many agents that start at once on few cores. */
const START_SECONDS = 90;

/** Agents that speak the Agent Client Protocol. `env` is the user's, with their keys. */
export function acpAgents(
  shell: Shell,
  env: NodeJS.ProcessEnv,
  startSeconds = START_SECONDS,
): OpenOutsideAgent {
  return async (name, tables) => {
    const recipe = recipeFor(name, tables);
    const { AcpAgent } = await import('./acp-agent.js');
    return new AcpAgent(recipe, { shell, env, startSeconds });
  };
}
