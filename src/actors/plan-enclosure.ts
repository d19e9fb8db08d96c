import type { Repository } from '../services/git/repository.js';
import type { Enclosure } from '../services/shell/shell.js';
import type { PlanWriter } from './plan-writer.js';
import type { Services } from './services.js';

export interface HostedPlan {
  services: Services;
  writer: PlanWriter;
  repository(): Promise<Repository>;
}

/** The sandbox of a plan's commands. The first of them opens it, and tells the user if there is none. */
export function planEnclosure(plan: HostedPlan): Enclosure {
  let opened: Promise<Enclosure> | undefined;
  const open = async (): Promise<Enclosure> => {
    const { services, writer } = plan;
    const settings = writer.record.status.config.settings.sandbox;
    const report = await services.sandbox.report(settings);
    if (report.status === 'unavailable') {
      writer.write({ type: 'NOTICE', data: { message: `${report.message} ${report.hint}` } });
    }
    return services.sandbox.open(await plan.repository(), settings);
  };
  return async (visit) => (await (opened ??= open()))(visit);
}
