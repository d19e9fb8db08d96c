import { setImmediate } from 'node:timers/promises';
import { createContext, Script } from 'node:vm';

import { Refusal } from './define.js';

const TURN_MS = 15;
const MAX_CALL_SECONDS = 120;
/** The host stands still for this long at worst. Less would fail good patterns on a busy machine. */
const MAX_MATCH_MS = 2000;

/** Long work calls what this returns between its steps, and so lets the rest of the host run. */
export function pacer(signal: AbortSignal): () => Promise<void> {
  const start = performance.now();
  let turnStart = start;
  return async () => {
    if (performance.now() - turnStart < TURN_MS) return;
    await setImmediate();
    turnStart = performance.now();
    if (signal.aborted || turnStart - start > MAX_CALL_SECONDS * 1000)
      throw new Refusal('The call was stopped before its end. Ask for less at a time.');
  };
}

let timer: { script: Script; context: { work?: () => unknown } } | undefined;

/** Nothing else can stop a regular expression. `work` may end anywhere, so it must open nothing. */
export function matchInTime<T>(work: () => T): T {
  const { script, context } = (timer ??= {
    script: new Script('work()'),
    context: createContext(),
  });
  context.work = work;
  try {
    return script.runInContext(context, { timeout: MAX_MATCH_MS }) as T;
  } catch {
    throw new Refusal('The pattern takes too long to match. Use one without nested repetition.');
  } finally {
    delete context.work;
  }
}
