import { addNew } from '../domain/collections.js';
import { factOf } from '../domain/events.js';
import type { PlanReport } from '../domain/views/report.js';
import { countsText, workOf } from '../domain/views/work.js';
import { count, dollars, listSome, shortCommit } from '../domain/wording.js';
import type { PlanEvent } from '../index.js';
import type { LiveLines } from './live-lines.js';
import { oneLine, paintFor } from './text/paint.js';

const REDRAW_MS = 100;
/** Without a terminal each status is a line of its own, so they come less and less often. */
const FIRST_LINE_MS = 2000;
const MAX_LINE_MS = 60_000;
const BAR_CELLS = 20;
/** The report says how many there are, and how to list them. */
const MAX_SAID_FINDINGS = 20;

const SAID_ONCE = new Set(['PLAN_ACTIVATED', 'NOTICE', 'EXECUTE_STARTED']);

/** Tells on standard error how the hosted plans are getting on. */
export class Progress {
  readonly #paint = paintFor(process.stderr);
  readonly #startMs = Date.now();
  readonly #reports = new Map<string, PlanReport>();
  readonly #titles = new Map<string | null, string>();
  readonly #failed = new Set<string | null>();
  readonly #said = new Set<string>();
  #findings = 0;
  #timer: NodeJS.Timeout;
  /** The lines that wait while the terminal is someone else's. */
  #held: string[] | null = null;

  constructor(private readonly live: LiveLines | null) {
    this.#timer = setTimeout(() => this.#tick(), live ? REDRAW_MS : FIRST_LINE_MS);
  }

  observe(events: readonly PlanEvent[], report: PlanReport): void {
    this.#reports.set(report.id, report);
    for (const event of events) {
      const { type, data } = factOf(event);
      if (type === 'SUBPLAN_STARTED') this.#titles.set(event.subplan_id, data.title);
      const line = lineFor(
        event,
        report,
        this.#titles.get(event.subplan_id) ?? 'a leaf',
        this.#failed.has(event.subplan_id),
      );
      // A plan that is resumed after each answer would say these again.
      const isRepeat = line !== undefined && SAID_ONCE.has(type) && !addNew(this.#said, line);
      const isSurplus = type === 'FINDING_RAISED' && line && ++this.#findings > MAX_SAID_FINDINGS;
      if (line && !isRepeat && !isSurplus) this.say(line);
      if (type === 'SUBPLAN_FAILED') this.#failed.add(event.subplan_id);
      if (type === 'SUBPLAN_COMPLETE') this.#titles.delete(event.subplan_id);
    }
  }

  say(line: string): void {
    if (this.#held) this.#held.push(line);
    else if (this.live) this.live.keep(oneLine(line));
    else process.stderr.write(`${oneLine(line)}\n`);
  }

  /** Keeps quiet while `work` has the terminal. */
  async aside<T>(work: () => Promise<T>): Promise<T> {
    const held = (this.#held = []);
    this.live?.clear();
    try {
      return await work();
    } finally {
      this.#held = null;
      for (const line of held) this.say(line);
    }
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.live?.clear();
    if (this.#reports.size > 0) this.say('');
  }

  #tick(): void {
    const elapsedMs = Date.now() - this.#startMs;
    const active = [...this.#reports.values()].filter(
      ({ state }) => state === 'ACTIVE' && !this.#held,
    );
    const lines = active.map((report) => `${statusOf(report)}  ${Math.round(elapsedMs / 1000)} s`);
    if (this.live && !this.#held)
      this.live.show(lines.map((line) => this.#paint('cyan', line)).join('\n'));
    else for (const line of lines) this.say(line);
    const waitMs = Math.min(MAX_LINE_MS, Math.max(FIRST_LINE_MS, elapsedMs / 3));
    this.#timer = setTimeout(() => this.#tick(), this.live ? REDRAW_MS : waitMs);
  }
}

function statusOf(report: PlanReport): string {
  const [work, { running, unmerged }] = [workOf(report), report.leaves];
  if (work.total === 0) return 'Reading the repository';
  const done = work.total - work.pending;
  const bar = '#'.repeat(Math.floor((BAR_CELLS * done) / work.total)).padEnd(BAR_CELLS, '.');
  const asking =
    report.pending_approvals_total > 0 ? `, ${report.pending_approvals_total} to approve` : '';
  const spent = report.agent_metrics ? `  ${dollars(report.execution_metrics.llm_cost_usd)}` : '';
  return `[${bar}] ${countsText(work)} (${running} running, ${unmerged} to merge${asking})${spent}`;
}

function lineFor(
  event: PlanEvent,
  report: PlanReport,
  title: string,
  hasFailed: boolean,
): string | undefined {
  const { type, data } = factOf(event);
  switch (type) {
    case 'PLAN_ACTIVATED':
      return `Plan ${report.id}: ${report.goal}`;
    case 'NOTICE':
      return data.message;
    case 'STRATEGY_PROPOSED':
      return data.area === null
        ? `The strategist chose: ${data.choices.map(({ choice }) => choice).join('; ')}.`
        : `The strategist has looked into ${data.area}.`;
    case 'FINDING_RAISED':
      if (data.layer !== 4) return data.layer === 1 && !event.subplan_id ? data.message : undefined;
      return `Warning: ${data.message}`;
    case 'INVARIANT_VIOLATED':
      return data.stage === 'change' ? `${title}: ${data.message}` : undefined;
    case 'CORRECTION_REQUESTED':
      return data.by === 'escalation'
        ? `Going back to Strategize. ${data.guidance}`
        : 'A correction has come in. The workers outside it finish first.';
    case 'LEAF_SPLIT':
      return `Split ${title} into ${data.added.length} parts: ${data.reason}`;
    case 'SUBPLANS_ADDED':
      return data.subplans.some((subplan) => subplan.kind === 'leaf' && subplan.repair)
        ? 'The result fails a final validation, so a repair leaf gets its output.'
        : undefined;
    case 'STRATEGIZE_COMPLETE':
      return `${workOf(report).amount} in ${count(report.execution_metrics.subplans_total, 'subplan')}.`;
    case 'EXECUTE_STARTED':
      return report.checked ? undefined : 'No validation is required, so nothing will be checked.';
    case 'BASELINE_PASSED':
      return baselineLine(report, data.green);
    case 'PIECE_APPLIED':
      return `Applied what is ready, as commit ${shortCommit(data.commit)}.`;
    case 'SUBPLAN_COMPLETE':
      return hasFailed ? `Passed after all: ${data.title}` : undefined;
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

function baselineLine({ validations, checked }: PlanReport, green: string[]): string | undefined {
  if (green.length > 0) return `Expected to fail, and passes already: ${listSome(green)}.`;
  if (validations.length === 0 || !checked) return undefined;
  const isRed = validations.some(({ required, failures }) => required && failures > 0);
  return isRed ? 'The baseline is as expected.' : 'The baseline passes.';
}
