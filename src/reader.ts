import { list, show, type PlanView } from './operations/plan-reports.js';
import { SqliteSummaries } from './services/journal/sqlite-summaries.js';
import { homeOf, journalIn } from './services/machine/home.js';
import { Database } from './services/sqlite/database.js';

/** The part of the runtime that reads cached reports. It loads no schema, machine or actor. */
export interface Reader {
  plans: { show: (id: string) => Promise<PlanView>; list: () => Promise<PlanView[]> };
  close: () => Promise<void>;
}

export function createReader(): Reader {
  const database = new Database(journalIn(homeOf(process.cwd(), process.env)));
  const context = { services: { journal: new SqliteSummaries(database) } };
  return {
    plans: { show: (id) => show(context, id), list: () => list(context) },
    close: () => database.close(),
  };
}
