import { git } from '../../examples/case.js';
import { treeIn, xargs } from '../support/bench.js';
import { MeteredCluster, minus } from '../support/metered-cluster.js';
import { makeMonorepo, pathsOf, SED_SCRIPT } from '../support/monorepo.js';
import { rounded } from '../support/table.js';

const NODES = 4;
const SLOTS = 4;
const LEAVES = 80;
const WAIT_SECONDS = 5;
/** The costs are the difference between plans of these sizes, so that what is fixed drops out. */
const [FEW_LEAVES, MANY_LEAVES] = [100, 400];
/** A whole number of a node's pulls. */
const IDLE_SECONDS = 4;

/** One plan on a new cluster. It has to make the tree that `sed` alone does. */
function onCluster(bench, { nodes, leaves, waitSeconds = 0, idleSeconds }) {
  const repository = () =>
    bench.repository(`files-${leaves}`, (folder) => makeMonorepo(folder, leaves));
  const folder = repository();
  xargs(folder, ['sed', '-i', SED_SCRIPT], pathsOf(leaves));
  const expected = treeIn(folder);
  const command = `${waitSeconds ? `sleep ${waitSeconds}; ` : ''}sed -i '${SED_SCRIPT}' {file}`;
  // On one node too, so that only the nodes differ.
  const args = ['run', 'Use let', '--parallel', String(NODES * SLOTS), '--command', command];
  return MeteredCluster.during(bench, { nodes, slots: SLOTS }, async (cluster) => {
    const idle = idleSeconds ? (await cluster.idleMessagesPerSecond(idleSeconds)) / nodes : 0;
    const used = await cluster.agents(repository(), args);
    if (git(folder, 'rev-parse', 'HEAD^{tree}') !== expected) throw new Error('The trees differ.');
    return { ...used, ...(await cluster.laterBundles()), idle };
  });
}

export const cluster = {
  work: `${LEAVES} leaves that each wait ${WAIT_SECONDS} s, on ${NODES} nodes of ${SLOTS} slots`,
  beside: 'the same on 1 node',
  figures: [{ of: (s) => s.one / s.four, said: (x) => `${x} times the throughput`, atLeast: 3.5 }],
  describe: ({ four, one }) => `${rounded(four)} s and ${rounded(one)} s`,
  details: (s) => ({
    'messages a leaf, into the server and out': [s.messagesIn, s.messagesOut],
    'bytes a leaf, into the server and out': [s.bytesIn, s.bytesOut],
    'bytes stored a leaf': [s.storedBytes],
    "CPU ms a leaf, the host's main thread": [s.threadMs],
    'CPU ms a leaf, the whole host with its git processes': [s.hostMs],
    'processes that the host starts a leaf': [s.processes],
    'CPU ms a leaf, the server': [s.serverMs],
    'bytes of new heads a leaf, for each node: waiting leaves, quick leaves': [
      s.waitingHeadBytes,
      s.quickHeadBytes,
    ],
    'leaves a new head: waiting leaves, quick leaves': [s.waitingBatch, s.quickBatch],
    'messages a second of an idle node, in and out together': [s.idle],
  }),
  async round(bench) {
    const waiting = { leaves: LEAVES, waitSeconds: WAIT_SECONDS };
    const one = await onCluster(bench, { nodes: 1, ...waiting });
    const four = await onCluster(bench, { nodes: NODES, ...waiting, idleSeconds: IDLE_SECONDS });
    const few = await onCluster(bench, { nodes: NODES, leaves: FEW_LEAVES });
    const many = await onCluster(bench, { nodes: NODES, leaves: MANY_LEAVES });
    const perLeaf = Object.entries(minus(many, few)).map(([name, more]) => [
      name,
      more / (MANY_LEAVES - FEW_LEAVES),
    ]);
    return {
      ...Object.fromEntries(perLeaf),
      ...{ one: one.seconds, four: four.seconds, idle: four.idle },
      ...{ waitingHeadBytes: four.headBytes / LEAVES, waitingBatch: LEAVES / four.heads },
      ...{ quickHeadBytes: many.headBytes / MANY_LEAVES, quickBatch: MANY_LEAVES / many.heads },
    };
  },
};
