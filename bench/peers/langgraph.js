// Runs no-op steps through LangGraph, and prints what that took:
// node langgraph.js DATABASE PARALLEL FAN_OUT... (one fan-out for each level, from the top)
import { setMaxListeners } from 'node:events';

import { Annotation, END, Send, START, StateGraph } from '@langchain/langgraph';
import { SqliteSaver } from '@langchain/langgraph-checkpoint-sqlite';

import { printMeasure } from '../support/measure.js';

const [database, parallel, ...rest] = process.argv.slice(2);
const fanOuts = rest.map(Number);

// A count is the least that a graph can keep of its steps' results.
const State = Annotation.Root({ done: Annotation({ reducer: (a, b) => a + b, default: () => 0 }) });

// A superstep costs the square of its size, so a wide level goes in waves. No other size is faster.
const WAVE = 50;

function graphOf([fanOut, ...below]) {
  const child = below.length > 0 ? graphOf(below).compile() : async () => ({ done: 1 });
  const send = (count) => Array.from({ length: count }, () => new Send('child', {}));
  const graph = new StateGraph(State).addNode('child', child);
  if (fanOut <= WAVE) return graph.addConditionalEdges(START, () => send(fanOut));
  const nextWave = ({ done }) => (done < fanOut ? send(Math.min(WAVE, fanOut - done)) : END);
  return graph
    .addNode('wave', () => ({}))
    .addEdge(START, 'wave')
    .addConditionalEdges('wave', nextWave)
    .addEdge('child', 'wave');
}

setMaxListeners(0);

await printMeasure(async () => {
  const checkpointer = SqliteSaver.fromConnString(database);
  // The journal's settings. Without the second, a commit in WAL mode does not wait for the disk.
  checkpointer.db.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL');
  const { done } = await graphOf(fanOuts)
    .compile({ checkpointer })
    .invoke(
      {},
      {
        configurable: { thread_id: '1' },
        durability: 'sync',
        maxConcurrency: Number(parallel),
        recursionLimit: Infinity,
      },
    );
  checkpointer.db.close();
  return { done };
});
