import { describe, onTestFinished } from 'vitest';

import { openNatsCluster } from '#dist/services/cluster/nats-cluster.js';

import { journalContract } from '../services/journal-contract.js';
import { hasNats, startServers } from '../support/cluster.js';

/** Connects to a new server, as often as it is called. `said` is what the user would be told. */
async function store(options) {
  const servers = await startServers(options);
  return async (access) => {
    const said = [];
    const cluster = await openNatsCluster(
      { servers: servers.map(({ url }) => url), lease_seconds: 30, ...access },
      (message) => said.push(message),
    );
    onTestFinished(() => cluster.close());
    return { ...cluster, servers, said };
  };
}

describe.runIf(hasNats)('on JetStream', () => {
  journalContract(store);
});
