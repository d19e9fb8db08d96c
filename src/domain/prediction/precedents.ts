import { userOf } from '../access/caller.js';
import { must } from '../collections.js';
import type { PlanRecord } from '../records/plan.js';
import { commandsAmong } from '../settings/workers.js';
import type { PlanSummary } from '../views/report.js';
import { fade } from './calibration.js';
import type { Experience } from './outlook.js';

/** Two goals are alike if they share this much of their words. */
const LEAST_OVERLAP = 0.5;

/** An earlier plan of the same user on the same project. */
export interface Precedent extends Experience {
  report: PlanSummary;
  /** How much it still counts, from 1 down. */
  weight: number;
  /** It set out to do the same kind of work. */
  isAlike: boolean;
}

/** Newest first. */
export function precedentsOf(
  record: PlanRecord,
  reports: readonly PlanSummary[],
  nowMs: number,
): Precedent[] {
  const {
    id,
    repository,
    goal,
    lessons,
    status: { config },
  } = record;
  // A follow-up is there for what went wrong in its plan, and needs no warning of that.
  const own = [id, record.follows?.plan_id];
  const commands = commandsAmong(config.settings.workers);
  const isOwnProject = ({ experience, repository: root }: PlanSummary): boolean =>
    root === repository || (lessons.tree !== null && experience?.tree === lessons.tree);
  return reports
    .filter((report) => userOf(report) === userOf(record))
    .filter((report) => report.experience && !own.includes(report.id) && isOwnProject(report))
    .map((report) => {
      const experience = must(report.experience);
      const isAlike =
        (experience.action !== null && experience.action === config.action?.name) ||
        commands.some((command) => experience.workers.includes(command)) ||
        overlap(goal, report.goal) >= LEAST_OVERLAP;
      return { ...experience, report, weight: fade(nowMs - experience.at_ms), isAlike };
    })
    .sort((a, b) => b.at_ms - a.at_ms);
}

function overlap(one: string, other: string): number {
  const wordsOf = (text: string): Set<string> =>
    new Set(text.toLowerCase().match(/[\p{L}\p{N}]+/gu));
  const [own, theirs] = [wordsOf(one), wordsOf(other)];
  return [...own].filter((word) => theirs.has(word)).length / new Set([...own, ...theirs]).size;
}
