import { hostname } from 'node:os';

import { z } from 'zod';

import { seatAt } from '../../domain/cluster/seats.js';
import { subjects } from '../../domain/cluster/subjects.js';
import { Recent } from '../../domain/recent.js';
import type { NatsAccess } from '../../domain/settings/nats.js';
import { NatsBus } from '../bus/nats-bus.js';
import { NatsJournal } from '../journal/nats-journal.js';
import { Link } from '../nats/link.js';
import { decode, Post } from '../nats/post.js';
import { ensureStreams, STREAMS } from '../nats/streams.js';
import { SubjectLog } from '../nats/subject-log.js';
import { NatsRegisters } from '../registers/nats-registers.js';
import { Cargo } from './cargo.js';
import type { Cluster, Health } from './cluster.js';
import { NatsExchange } from './exchange.js';
import { Provisioner } from './provisions.js';
import { Replica } from './replica.js';
import { Shipments } from './shipments.js';
import { NatsWorkQueue } from './work-queue.js';

const MAX_IDLE_CARGOS = 64;

/** Connects, and makes the streams if this is the first use of the servers. */
export async function openNatsCluster(
  access: NatsAccess,
  say: (message: string) => void,
  home: string,
): Promise<Cluster> {
  const link = await Link.open(access, say);
  await ensureStreams(link).catch(async (error: unknown) => {
    await link.close();
    throw error;
  });
  const post = new Post(link);
  const journal = new NatsJournal(link, post);
  const cargos = new Recent<Cargo>(MAX_IDLE_CARGOS, () => 1);
  const shipmentsOf = (planId: string): Shipments => new Shipments(link, post, planId);
  return {
    journal,
    bus: new NatsBus(link, post, journal),
    registers: new NatsRegisters(link, post),
    queue: new NatsWorkQueue(link, post),
    exchange: new NatsExchange(link, post),
    where: link.where,
    seat: seatAt(hostname(), home),
    leaseMs: link.leaseMs,
    wasPresentFor: (timeMs) => !link.isAway && performance.now() - link.backSinceMs >= timeMs,
    say,
    fenceOf: (planId) => journal.leases.fenceOf(planId),
    cargo: (planId) => cargos.get(planId) ?? cargos.set(planId, new Cargo(shipmentsOf(planId))),
    provisioner: (planId) => new Provisioner(link, post, planId),
    replica: (planId, folder, env) => new Replica(folder, env, shipmentsOf(planId), post.parcels),
    async memoryLog() {
      const { NatsMemoryLog } = await import('../memory/nats-memory-log.js');
      return new NatsMemoryLog(link, post);
    },
    health: () => healthOf(link),
    async close() {
      await journal.close();
      await link.close();
    },
  };
}

async function healthOf(link: Link): Promise<Health> {
  const { config, state } = await link.persist(() => link.manager.streams.info(STREAMS.unreadable));
  const stored = await new SubjectLog(link, STREAMS.unreadable, subjects.unreadable).last();
  const note = stored && decode(stored.data, z.object({ subject: z.string(), fault: z.string() }));
  const last = note && 'value' in note ? `on ${note.value.subject}: ${note.value.fault}` : null;
  return {
    version: link.version,
    replicas: config.num_replicas,
    unreadable: { count: state.messages, last },
  };
}
