import { redactor } from '../../domain/secrets.js';
import { allowedVariables } from '../sandbox/environment.js';
import type { Recipe } from './recipe.js';

const SECRET_NAME = /key|token|secret|passw|credential|auth(?!or)/i;
/** These would lead it to another account, or out of its private home. */
const STEERS_AGENTS = /^(ANTHROPIC_|CLAUDE|OPENAI_|CODEX_|GEMINI_|GOOGLE_|OPENCODE_|XDG_)/;

/** The variables that are the agent's own: the user's that it may have, and those set for it. */
export function ownVariables(recipe: Recipe, env: NodeJS.ProcessEnv): Record<string, string> {
  const passed = recipe.env.flatMap((name) => (env[name] ? [[name, env[name]] as const] : []));
  return { ...recipe.variables, ...Object.fromEntries(passed) };
}

/** What is left of a place's variables for an agent. Without a sandbox, nothing else sifts them. */
export function sharedVariables(recipe: Recipe, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const isForAll = allowedVariables(env, []);
  const isForeign = (name: string): boolean =>
    SECRET_NAME.test(name) || STEERS_AGENTS.test(name) || recipe.claimed.includes(name);
  return Object.fromEntries(
    Object.entries(env).filter(([name]) => isForAll(name) || !isForeign(name)),
  );
}

/** Takes the agent's keys out of what it says, which goes to the logs. */
export function concealing(variables: Record<string, string>): (text: string) => string {
  return redactor(Object.entries(variables).filter(([name]) => SECRET_NAME.test(name)));
}
