import { list, show, type PlanView } from './operations/plans/reports.js';
import { signsOfCluster } from './services/config/cluster-signs.js';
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
