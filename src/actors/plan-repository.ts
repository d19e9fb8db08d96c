import { commitsNamedIn } from '../domain/cluster/named-commits.js';
import { machineOf } from '../domain/cluster/seats.js';
import { must } from '../domain/collections.js';
import { Problem } from '../domain/problem.js';
import type { PlanRecord } from '../domain/records/plan.js';
import type { Repository } from '../services/git/repository.js';
import type { Services } from './services.js';

type Plan = Pick<PlanRecord, 'id' | 'repository' | 'seat' | 'origin'>;

/**
 * The repository of a plan. On a cluster it is first given the plan's commits, and for a plan that
 * last ran on another machine it is the clone that the user is in.
 */
export async function openPlanRepository(services: Services, plan: Plan): Promise<Repository> {
  const { id, repository: last, origin } = plan;
  const cluster = await services.cluster();
  if (!cluster) return services.openRepository(must(last));
  const cargo = cluster.cargo(id);
  const isOwn = plan.seat === cluster.seat;
  for (const folder of isOwn ? [must(last), services.cwd] : [services.cwd]) {
    const repository = await findRepository(services, folder);
    if (!repository) continue;
    // Until it has a base, nothing but the path tells its project from another.
    if (!(origin ? await cargo.belongsIn(repository, origin.base) : repository.root === last))
      continue;
    await cargo.restore(repository);
    return repository;
  }
  throw new Problem(
    'bad_input',
    `Plan ${id} is for ${last} on ${machineOf(plan.seat)}, and ${services.cwd} is not known as a clone of that.`,
    origin
      ? 'Go to a clone of that repository, and repeat the command.'
      : `Name a clone: agents resource add NAME PATH && agents plan link ${id} --resource NAME`,
  );
}

/** The repository that holds `folder`, or null if none does. */
export async function findRepository(
  services: Services,
  folder: string,
): Promise<Repository | null> {
  try {
    return await services.openRepository(folder);
  } catch (error) {
    if (error instanceof Problem && error.code === 'bad_input') return null;
    throw error;
  }
}

/** Undefined where plans run embedded. */
export async function seatOf(services: Services): Promise<string | undefined> {
  return (await services.cluster())?.seat;
}

/** On a cluster, a function that makes the commits which `data` names reachable from any machine. */
export async function commitSecurer(
  services: Services,
  plan: Plan,
): Promise<((data: unknown) => Promise<void>) | undefined> {
  const cargo = (await services.cluster())?.cargo(plan.id);
  let repository: Promise<Repository> | undefined;
  const open = (): Promise<Repository> => (repository ??= openPlanRepository(services, plan));
  return cargo && ((data) => cargo.secure(commitsNamedIn(data), open));
}
