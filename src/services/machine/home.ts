import { join, resolve } from 'node:path';

import envPaths from 'env-paths';

/** The folder that holds the journal, the workspaces and the user's config. */
export function homeOf(cwd: string, env: NodeJS.ProcessEnv, chosen?: string): string {
  const usual = envPaths('cleveragents', { suffix: '' }).data;
  return resolve(cwd, chosen ?? (env.CLEVERAGENTS_HOME || usual));
}

export const journalIn = (home: string): string => join(home, 'journal.db');
