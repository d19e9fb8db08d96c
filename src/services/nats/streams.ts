import { AckPolicy, DiscardPolicy, nanos, RetentionPolicy, type StreamConfig } from 'nats';

import { must } from '../../domain/collections.js';
import { ANY, ANY_PLAN, LANES, subjects } from '../../domain/cluster/subjects.js';
import { Problem } from '../../domain/problem.js';
import { isApiError } from './errors.js';
import type { Link } from './link.js';

export const STREAMS = {
  journal: 'AGENTS_JOURNAL',
  bodies: 'AGENTS_BODIES',
  events: 'AGENTS_EVENTS',
  commits: 'AGENTS_COMMITS',
  work: 'AGENTS_WORK',
  unreadable: 'AGENTS_UNREADABLE',
} as const;

export const BUCKETS = { leases: 'AGENTS_LEASES', objects: 'AGENTS_OBJECTS' } as const;

/** Where the object store keeps its chunks and what it knows of each object. */
export const OBJECTS = {
  stream: `OBJ_${BUCKETS.objects}`,
  chunks: `$O.${BUCKETS.objects}.C`,
  names: `$O.${BUCKETS.objects}.M`,
} as const;

/** A ticket is acknowledged as soon as the host has answered the claim. */
const CLAIM_WAIT_MS = 10_000;
const MAX_UNREADABLE_MESSAGES = 1000;

type Config = Partial<StreamConfig> & Pick<StreamConfig, 'name'>;

const CONFIGS: Record<keyof typeof STREAMS, Partial<StreamConfig>> = {
  journal: { subjects: [subjects.journal(ANY, ANY)] },
  bodies: { subjects: [subjects.body(ANY, ANY)], max_msgs_per_subject: 1 },
  events: { subjects: [subjects.event(ANY_PLAN, ANY)] },
  commits: { subjects: [subjects.commits(ANY, ANY)] },
  work: {
    subjects: LANES.map((lane) => subjects.work(lane, ANY_PLAN)),
    retention: RetentionPolicy.Workqueue,
  },
  unreadable: {
    subjects: [subjects.unreadable],
    max_msgs: MAX_UNREADABLE_MESSAGES,
    discard: DiscardPolicy.Old,
  },
};

/** As the client would make it. That also sends a field `replicas`, which servers refuse since 2.12. */
const OBJECT_STORE: Config = {
  name: OBJECTS.stream,
  subjects: [`${OBJECTS.chunks}.>`, `${OBJECTS.names}.>`],
  discard: DiscardPolicy.New,
  allow_direct: true,
  allow_rollup_hdrs: true,
};

/** Makes the streams, the buckets and the queues, unless they are there. Many may do so at once. */
export async function ensureStreams(link: Link): Promise<void> {
  const { manager, js, access, connection } = link;
  // This is made last, so that one question settles it.
  const exists = (): Promise<boolean> =>
    found(manager.consumers.info(STREAMS.work, must(LANES.at(-1))));
  if (await link.persist(exists)) return;
  const replicas = access.replicas ?? (connection.info?.cluster ? 3 : 1);
  const make = (what: () => Promise<unknown>): Promise<unknown> =>
    link.persist(() =>
      what().catch((error: unknown) => {
        // The server says this of a stream that another process has made at the same moment.
        if (isApiError(error, 'overlap')) return what();
        if (!isApiError(error, 'noPeers', 'noReplicas')) throw error;
        const message = `NATS at ${link.where} cannot keep ${replicas} copies of a stream.`;
        throw new Problem('bad_input', message, 'Start more servers, or lower nats.replicas.');
      }),
    );
  const makeStream = (config: Config): Promise<unknown> =>
    make(
      async () =>
        (await found(manager.streams.info(config.name))) ||
        manager.streams.add({ ...config, num_replicas: replicas }),
    );
  for (const [key, name] of Object.entries(STREAMS))
    await makeStream({ name, ...CONFIGS[key as keyof typeof STREAMS] });
  // A direct read may be answered by a replica that is behind.
  await make(() => js.views.kv(BUCKETS.leases, { replicas, history: 1, allow_direct: false }));
  await makeStream(OBJECT_STORE);
  for (const lane of LANES) {
    await make(() =>
      manager.consumers.add(STREAMS.work, {
        durable_name: lane,
        filter_subject: subjects.work(lane, ANY_PLAN),
        ack_policy: AckPolicy.Explicit,
        ack_wait: nanos(CLAIM_WAIT_MS),
        max_ack_pending: -1,
        max_waiting: 100_000,
      }),
    );
  }
}

function found(lookup: Promise<unknown>): Promise<boolean> {
  return lookup.then(
    () => true,
    (error: unknown) => {
      if (isApiError(error, 'noStream', 'noConsumer')) return false;
      throw error;
    },
  );
}
