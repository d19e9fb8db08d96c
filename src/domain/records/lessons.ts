import { must } from '../collections.js';
import { targetsOf } from '../correction/targets.js';
import type { PlanFact } from '../facts.js';
import { addTally, bandOf, type WorkerTally } from '../prediction/calibration.js';
import type { Mishap, Outlook } from '../prediction/outlook.js';
import { workerName } from '../settings/workers.js';
import { turnsOf } from '../turns.js';
import { clip } from '../wording.js';
import type { Leaf } from '../work.js';
import type { PlanStatus } from './status.js';
import type { Tree } from './tree.js';

export const MAX_MESSAGE_CHARS = 160;

/** What a plan has learnt from earlier ones, and what it has to pass on. */
export interface Lessons {
  outlook: Outlook | null;
  /** The leaves of the outlook whose doubted change has yet to be judged. */
  doubted: Set<string>;
  tree: string | null;
  /** Who made each leaf's last attempt, and with what confidence. It is `open` until it is judged. */
  attempts: Map<string, { worker: string; stated: number; isOpen: boolean }>;
  mishaps: Map<string, Mishap>;
  tallies: Map<string, WorkerTally>;
}

interface WithLessons {
  lessons: Lessons;
  tree: Tree;
  status: PlanStatus;
}

export function newLessons(): Lessons {
  const maps = { attempts: new Map(), mishaps: new Map(), tallies: new Map() };
  return { outlook: null, doubted: new Set(), tree: null, ...maps };
}

/** What a leaf is known by from one plan to the next. */
export function keysOf({ files, title, unbounded }: Leaf): string[] {
  return files.length === 0 || unbounded ? [title] : files;
}

export function foldLessons(record: WithLessons, { type, data, subplan_id: id }: PlanFact): void {
  const { lessons, tree, status } = record;
  const attempt = id === undefined ? undefined : lessons.attempts.get(id);
  switch (type) {
    case 'STRATEGIZE_COMPLETE':
      Object.assign(lessons, { tree: data.tree ?? null, outlook: null });
      break;
    case 'OUTLOOK_SET':
      Object.assign(lessons, { outlook: data, doubted: new Set(data.doubted) });
      break;
    case 'ATTEMPT_STARTED': {
      const worker = turnsOf(tree.leaf(must(id)), status.config.settings)[data.worker];
      const name = worker ? workerName(worker) : '';
      // An agent that goes on from its checkpoint does not say its confidence again.
      const stated = attempt?.worker === name ? attempt.stated : 1;
      lessons.attempts.set(must(id), { worker: name, stated, isOpen: true });
      break;
    }
    case 'APPROACH_CHOSEN':
      if (attempt) attempt.stated = data.confidence;
      break;
    case 'ATTEMPT_FAILED':
    case 'CHANGE_REJECTED': {
      lessons.doubted.delete(must(id));
      if (data.failure.kind === 'system') break;
      const kind = 'by' in data && data.by === 'merge' ? 'merge' : 'attempt';
      judge(lessons, must(id), false);
      note(record, must(id), kind, data.failure.message);
      break;
    }
    case 'SUBPLAN_COMPLETE':
      lessons.doubted.delete(must(id));
      judge(lessons, must(id), true);
      break;
    // These had their second chance, so there was nothing wrong with them.
    case 'CHANGES_MERGED':
      for (const leafId of data.leaves.filter((one) => tree.failed.has(one)))
        for (const [key] of mishapsOf(record, leafId, 'merge', '')) lessons.mishaps.delete(key);
      break;
    case 'RESULT_REJECTED':
      for (const leafId of data.leaves)
        note(record, leafId, 'attempt', 'the output of a final validation pointed to it');
      break;
    case 'CORRECTION_APPLIED':
      if (data.mode !== 'revert' && data.mode !== 'append' && data.mode !== 'take') break;
      for (const leaf of targetsOf(record, data)) {
        lessons.doubted.delete(leaf.id);
        const how = data.mode === 'take' ? 'a person took it over' : (data.guidance ?? '');
        note(record, leaf.id, 'correction', how);
      }
      break;
  }
}

function judge({ attempts, tallies }: Lessons, id: string, hasPassed: boolean): void {
  const attempt = attempts.get(id);
  if (!attempt?.isOpen) return;
  attempt.isOpen = false;
  addTally(tallies, {
    worker: attempt.worker,
    band: bandOf(attempt.stated),
    passed: Number(hasPassed),
    total: 1,
  });
}

function note(record: WithLessons, id: string, kind: Mishap['kind'], message: string): void {
  for (const [key, mishap] of mishapsOf(record, id, kind, message))
    record.lessons.mishaps.set(key, mishap);
}

function mishapsOf(
  { lessons, tree }: WithLessons,
  id: string,
  kind: Mishap['kind'],
  text: string,
): [string, Mishap][] {
  const worker = lessons.attempts.get(id)?.worker;
  if (worker === undefined) return [];
  const message = clip(text, MAX_MESSAGE_CHARS);
  return keysOf(tree.leaf(id)).map((path) => [
    JSON.stringify([path, worker, kind]),
    { path, worker, kind, message },
  ]);
}
