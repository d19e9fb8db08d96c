import { posix } from 'node:path';

import { unique } from '../collections.js';
import { clip } from '../wording.js';
import type { Leaf } from '../work.js';
import type { MemoryEntry } from './entry.js';
import { likeness } from './words.js';

/** A longer sequence is a search for a way, and no way to follow. */
const MAX_STEPS = 20;
const MAX_STANDING = 4;
const DEMOTION = 2;
const LEAST_LIKENESS = 0.6;
const MAX_TASK_CHARS = 500;

/** A call of an agent, as `callLine` has it. */
export interface MadeCall {
  call: string;
  failed: boolean;
}

/** What makes one leaf like another: what it is asked, and the kind of its files. Half a secret would not be recognised, so `redact` comes before the cut. */
export function taskOf(
  goal: string,
  { task, instructions, files }: Leaf,
  redact = (text: string): string => text,
): string {
  const kinds = unique(files.map((path) => posix.extname(path))).filter(Boolean);
  const parts = [goal, task?.prompt, instructions].filter((part) => part !== undefined);
  return [
    ...parts.map((part) => clip(redact(part), MAX_TASK_CHARS)),
    ...kinds.sort().slice(0, 5),
  ].join(' ');
}

export function isSameTask(task: string, cue: string): boolean {
  return likeness(task, cue) >= LEAST_LIKENESS;
}

/** The call as another leaf would make it. */
export function generalised(call: string, { files }: Pick<Leaf, 'files'>): string {
  const own = new Set(files);
  return call.replace(/[^\s'"=;|&<>()]+/g, (word) =>
    own.has(word.replace(/^\.\//, '')) ? '{file}' : word,
  );
}

/** The calls that worked, a line each. Null where that is nothing to follow. */
export function procedureOf(steps: readonly MadeCall[]): string | null {
  const calls = steps
    .flatMap(({ call, failed }) => (failed ? [] : call))
    .filter((call, at, all) => call !== all[at - 1]);
  // A call that was cut short cannot be made again, and may end in half a secret.
  if (calls.some((call) => call.endsWith('…'))) return null;
  return calls.length > 0 && calls.length <= MAX_STEPS ? calls.join('\n') : null;
}

/** Whether a leaf that was offered the procedure shows it to fail. One that went its own way does not. */
export function hasFailed(
  procedure: string,
  steps: readonly MadeCall[],
  isAccepted: boolean,
): boolean {
  const calls = procedure.split('\n');
  const failed = new Map(steps.map((step) => [step.call, step.failed]));
  if (calls.some((call) => failed.get(call) === true)) return true;
  return !isAccepted && calls.every((call) => failed.has(call));
}

export function promoted(entry: MemoryEntry, updated_at: string): MemoryEntry {
  return { ...entry, standing: Math.min(MAX_STANDING, (entry.standing ?? 0) + 1), updated_at };
}

export function demoted(entry: MemoryEntry): MemoryEntry {
  return { ...entry, standing: Math.max(-MAX_STANDING, (entry.standing ?? 0) - DEMOTION) };
}
