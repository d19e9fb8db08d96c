import type { PlanReport } from '../domain/views/report.js';
import { count, shortCommit } from '../domain/wording.js';
import type { PlanEvent } from '../index.js';
import type { LiveLines } from './live-lines.js';
import { factOf } from './text/events.js';
import { oneLine, paintFor } from './text/paint.js';
import { fileCounts } from './text/report.js';

const REDRAW_MS = 100;
/** Without a terminal each status is a line of its own, so they come less and less often. */
const FIRST_LINE_MS = 2000;
const MAX_LINE_MS = 60_000;
const BAR_CELLS = 20;

/** Tells on standard error how the hosted plans are getting on. */
export class Progress {
  readonly #paint = paintFor(process.stderr);
  readonly #startMs = Date.now();
  readonly #reports = new Map<string, PlanReport>();
  readonly #titles = new Map<string | null, string>();
  #timer: NodeJS.Timeout;

  constructor(private readonly live: LiveLines | null) {
    this.#timer = setTimeout(() => this.#tick(), live ? REDRAW_MS : FIRST_LINE_MS);
  }

  observe(events: readonly PlanEvent[], report: PlanReport): void {
    this.#reports.set(report.id, report);
    for (const event of events) {
      const { type, data } = factOf(event);
      if (type === 'SUBPLAN_STARTED') this.#titles.set(event.subplan_id, data.title);
      const line = lineFor(event, report, this.#titles.get(event.subplan_id) ?? 'a leaf');
      if (line) this.say(line);
      if (type === 'SUBPLAN_COMPLETE') this.#titles.delete(event.subplan_id);
    }
  }

  say(line: string): void {
    if (this.live) this.live.keep(oneLine(line));
    else process.stderr.write(`${oneLine(line)}\n`);
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.live?.clear();
    if (this.#reports.size > 0) this.say('');
  }

  #tick(): void {
    const elapsedMs = Date.now() - this.#startMs;
    const active = [...this.#reports.values()].filter(({ state }) => state === 'ACTIVE');
    const lines = active.map((report) => `${statusOf(report)}  ${Math.round(elapsedMs / 1000)} s`);
    if (this.live) this.live.show(lines.map((line) => this.#paint('cyan', line)).join('\n'));
    else for (const line of lines) this.say(line);
    const waitMs = Math.min(MAX_LINE_MS, Math.max(FIRST_LINE_MS, elapsedMs / 3));
    this.#timer = setTimeout(() => this.#tick(), this.live ? REDRAW_MS : waitMs);
  }
}

function statusOf(report: PlanReport): string {
  const { files, leaves } = report;
  if (files.total === 0) return 'Reading the repository';
  const done = files.total - files.pending;
  const bar = '#'.repeat(Math.floor((BAR_CELLS * done) / files.total)).padEnd(BAR_CELLS, '.');
  return `[${bar}] ${fileCounts(report)} (${leaves.running} running, ${leaves.unmerged} to merge)`;
}

function lineFor(event: PlanEvent, report: PlanReport, title: string): string | undefined {
  const { type, data } = factOf(event);
  switch (type) {
    case 'PLAN_ACTIVATED':
      return `Plan ${report.id}: ${report.goal}`;
    case 'NOTICE':
      return data.message;
    case 'STRATEGIZE_COMPLETE':
      return `${count(report.files.total, 'file')} in ${count(report.execution_metrics.subplans_total, 'subplan')}.`;
    case 'EXECUTE_STARTED':
      return report.checked ? undefined : 'No validation is required, so nothing will be checked.';
    case 'BASELINE_PASSED':
      return report.validations.length > 0 && report.checked ? 'The baseline passes.' : undefined;
    case 'PLAN_REBASED':
      return `Merging and validating again, on commit ${shortCommit(data.base)}.`;
    case 'CHANGE_OUTDATED':
      return `Redoing ${title}: ${data.why}.`;
    case 'SUBPLAN_FAILED':
      return `Failed: ${data.title}`;
    default:
      return undefined;
  }
}
