import { readFile } from 'node:fs/promises';

import { packageFile } from '../../domain/product.js';

/** The files in `prompts/`, at the top of the package. */
export type PromptName =
  | 'leaf-system'
  | 'leaf-task'
  | 'memory'
  | 'recap'
  | 'sub-agent'
  | 'cut-short'
  | 'no-call'
  | 'critique'
  | 'revise'
  | 'judge'
  | 'outside-resume'
  | 'strategist-system'
  | 'strategist-task'
  | 'strategist-area';

const templates = new Map<PromptName, Promise<string>>();

/** Fills in a prompt. A value goes in as it is, and is never read as a template. */
export async function renderPrompt(name: PromptName, values: object): Promise<string> {
  const template =
    templates.get(name) ?? readFile(packageFile(`prompts/${name}.md`), 'utf8');
  templates.set(name, template);
  const { default: mustache } = await import('mustache');
  return mustache.render(await template, values, {}, { escape: String }).trim();
}
