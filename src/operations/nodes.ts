import { join } from 'node:path';

import type { NodeControls } from '../actors/node/node.js';
import type { NodeStatus } from '../domain/cluster/jobs.js';
import { newId } from '../domain/ids.js';
import { Problem } from '../domain/problem.js';
import type { Cluster } from '../services/cluster/cluster.js';
import type { Context } from './context.js';
import { checkGit } from './doctor.js';
import { fillWarmPool } from './vm-upkeep.js';

const MAX_SLOTS = 1000;

export interface NodeOptions extends NodeControls {
  /** How many attempts it runs at once. Default: one for each core. */
  slots?: number;
}

/** Does the jobs of the cluster's plans until it is told to drain. */
export async function run(
  context: Context,
  { slots = context.services.machine.cores, ...controls }: NodeOptions = {},
): Promise<{ name: string; jobs: number }> {
  if (!Number.isInteger(slots) || slots < 1 || slots > MAX_SLOTS) {
    const hint = `Give a whole number from 1 to ${MAX_SLOTS}.`;
    throw new Problem('bad_input', `A node cannot have ${slots} slots.`, hint);
  }
  await checkGit(context);
  const cluster = await requireCluster(context);
  const { Guests } = await import('../actors/node/guests.js');
  const { Node } = await import('../actors/node/node.js');
  await fillWarmPool(context);
  const { folder, services } = await context.openNode();
  const guests = new Guests(
    services,
    (planId) =>
      cluster.replica(planId, join(folder.path, `${planId}-${newId()}`), services.outside.env),
    (planId) => cluster.fenceOf(planId),
  );
  try {
    const { name } = folder;
    return { name, jobs: await new Node(cluster, guests, { ...controls, name, slots }).run() };
  } finally {
    await guests.close();
    await folder.remove();
  }
}

/** The nodes that take work now. */
export async function list(context: Context): Promise<NodeStatus[]> {
  return (await requireCluster(context)).exchange.rollCall();
}

async function requireCluster({ services }: Context): Promise<Cluster> {
  const cluster = await services.cluster();
  if (cluster) return cluster;
  throw new Problem(
    'bad_input',
    'No NATS server is named, so there is no cluster.',
    'Set NATS_URL, or: agents config set --user nats.url nats://HOST:4222',
  );
}
