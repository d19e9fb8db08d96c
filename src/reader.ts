import { existsSync } from 'node:fs';
import { join } from 'node:path';

import { list, show, type PlanView } from './operations/plans/reports.js';
import { signsOfCluster } from './services/config/cluster-signs.js';
import { IN_HOME, IN_PROJECT, projectOf, tomlFilesIn } from './services/config/places.js';
import { SqliteSummaries } from './services/journal/sqlite-summaries.js';
import { homeOf, journalIn } from './services/machine/home.js';
import { Database } from './services/sqlite/database.js';

/** The part of the runtime that reads cached reports. It loads no schema, machine or actor. */
export interface Reader {
  plans: { show: (id: string) => Promise<PlanView>; list: () => Promise<PlanView[]> };
  close: () => Promise<void>;
}

/** Null where plans may be on a cluster, which takes the whole runtime. */
export function createReader(): Reader | null {
  const home = homeOf(process.cwd(), process.env);
  if (signsOfCluster(home, process.cwd(), process.env)) return null;
  const database = new Database(journalIn(home));
  const context = { services: { journal: new SqliteSummaries(database) } };
  return {
    plans: { show: (id) => show(context, id), list: () => list(context) },
    close: () => database.close(),
  };
}

export type NameKind = 'plans' | 'sessions' | 'actions' | 'profiles' | 'resources';

export interface Place {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/** What a user can name, as far as it is known without a network. It creates nothing. */
export async function listNames(
  kind: NameKind,
  { cwd, env }: Place = { cwd: process.cwd(), env: process.env },
): Promise<{ word: string; description?: string }[]> {
  const home = homeOf(cwd, env);
  if (kind !== 'plans' && kind !== 'sessions') {
    const folder =
      kind === 'resources' ? join(home, IN_HOME[kind]) : join(projectOf(cwd), IN_PROJECT[kind]);
    return [...tomlFilesIn(folder).keys()].map((word) => ({ word }));
  }
  const isElsewhere = env.CLEVERAGENTS_SERVER || signsOfCluster(home, cwd, env);
  if (isElsewhere || !existsSync(journalIn(home))) return [];
  const database = new Database(journalIn(home));
  const summaries = await new SqliteSummaries(database)
    .summaries(kind === 'plans' ? 'plan' : 'session')
    .finally(() => database.close());
  return summaries.map((one) => ({
    word: one.id,
    description: 'goal' in one ? `${one.outcome ?? one.state}: ${one.goal}` : one.state,
  }));
}
