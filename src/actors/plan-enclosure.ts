import type { Enclosure } from '../services/shell/shell.js';
import type { Tenant } from './tenant.js';

/** The sandbox of a plan's commands. The first of them opens it, and tells the user if there is none. */
export function planEnclosure(plan: Tenant): Enclosure {
  let opened: Promise<Enclosure> | undefined;
  const open = async (): Promise<Enclosure> => {
    const { services, record } = plan;
    const settings = record.status.config.settings.sandbox;
    const report = await services.sandbox.report(settings);
    if (report.status === 'unavailable') plan.notice(`${report.message} ${report.hint}`);
    return services.sandbox.open(await plan.repository(), settings);
  };
  return async (visit) => (await (opened ??= open()))(visit);
}
