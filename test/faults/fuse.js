// Loaded into a real `agents` with --import, where it only watches, until it sends the SIGKILL.
// A moment is a count of steps into a phase, and a step is the start of a file operation, a process,
// a write to a pipe or a journal batch. A delay would miss the short phases on a loaded machine.
// Another thread sends the signal a little after that step, so it lands wherever the host then is.
import { createHook } from 'node:async_hooks';
import { appendFileSync } from 'node:fs';
import { Worker } from 'node:worker_threads';

import { Repository } from '#dist/services/git/repository.js';
import { UserCheckout } from '#dist/services/git/user-checkout.js';
import { SqliteJournal } from '#dist/services/journal/sqlite-journal.js';
import { Database } from '#dist/services/sqlite/database.js';

import { phaseOf, PHASES } from './phases.js';

/** `trail` gets a line for each phase as it begins, with the steps of the one before. */
const { trail, target, step, delayMs } = JSON.parse(process.env.FUSE);
const STEP = /^(FSREQ|PROCESSWRAP|WRITEWRAP|Immediate)/;

const lit = new Int32Array(new SharedArrayBuffer(4));
if (target) {
  const burn = `const { workerData: { lit, delayMs } } = require('node:worker_threads');
    Atomics.wait(lit, 0, 0);
    Atomics.wait(lit, 0, 1, delayMs);
    process.kill(process.pid, 'SIGKILL');`;
  const worker = new Worker(burn, { eval: true, execArgv: [], workerData: { lit, delayMs } });
  await new Promise((resolve) => worker.once('online', resolve));
  worker.unref();
}

let [phase, steps] = [undefined, 0];

function takeStep() {
  if (phase !== target || steps !== step) return void steps++;
  steps++;
  Atomics.store(lit, 0, 1);
  Atomics.notify(lit, 0);
}
const counter = createHook({ init: (_, type) => STEP.test(type) && takeStep() });

const isAhead = (next) => PHASES.indexOf(next) > PHASES.indexOf(phase);

/** A phase that ends before its moment has come is killed at its very end. */
function leave() {
  if (target && phase === target) process.kill(process.pid, 'SIGKILL');
}

function enter(next) {
  if (!isAhead(next)) return;
  leave();
  appendFileSync(trail, `${JSON.stringify({ phase: next, stepsBefore: steps })}\n`);
  [phase, steps] = [next, 0];
  if (!target || phase === target) counter.enable();
  takeStep();
}

function around(prototype, name, work) {
  const real = prototype[name];
  prototype[name] = function (...args) {
    return work(() => real.apply(this, args), ...args);
  };
}

around(Database.prototype, 'read', (call) => (enter('start'), call()));
around(Repository.prototype, 'land', (call) => (enter('ref move'), call()));
around(UserCheckout.prototype, 'update', (call) => (enter('checkout'), call()));
around(SqliteJournal.prototype, 'append', async (call, { kind, summary }) => {
  const next = kind === 'plan' ? phaseOf(summary) : phase;
  if (isAhead(next)) leave();
  const isStored = await call();
  enter(next);
  return isStored;
});
process.on('exit', () => {
  leave();
  appendFileSync(trail, `${JSON.stringify({ stepsBefore: steps })}\n`);
});
