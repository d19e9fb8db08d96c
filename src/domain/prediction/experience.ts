import { first } from '../collections.js';
import { isDone } from '../records/leaf.js';
import { MAX_MESSAGE_CHARS } from '../records/lessons.js';
import type { PlanRecord } from '../records/plan.js';
import { workerName } from '../settings/workers.js';
import { clip } from '../wording.js';
import type { Experience } from './outlook.js';

/** Each later plan reads the experience of all earlier ones, so it is kept small. */
const MAX_MISHAPS = 200;

export function experienceOf(record: PlanRecord): Experience {
  const {
    lessons,
    findings,
    corrections,
    tree,
    status: { config },
  } = record;
  const troubled = new Set(Array.from(lessons.mishaps.values(), ({ path }) => path));
  const hasPassed = (id: string | null): boolean =>
    id !== null && tree.subplans.has(id) && isDone(tree.record(id).status);
  const cleared = [...findings.all.values()].flatMap(({ paths = [], subplan_id, false_positive }) =>
    paths.filter((path) => false_positive || (hasPassed(subplan_id) && !troubled.has(path))),
  );
  return {
    at_ms: record.hostedMs,
    tree: lessons.tree,
    action: config.action?.name ?? null,
    workers: config.settings.workers.map(workerName),
    mishaps: first(lessons.mishaps.values(), MAX_MISHAPS),
    is_whole: lessons.mishaps.size <= MAX_MISHAPS,
    cleared,
    tallies: [...lessons.tallies.values()],
    revisions: corrections.history
      .filter(({ mode }) => mode === 'restrategize')
      .map(({ guidance, settings }) =>
        clip(guidance ?? JSON.stringify(settings), MAX_MESSAGE_CHARS),
      ),
  };
}
