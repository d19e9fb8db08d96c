import { setImmediate as nextTurn } from 'node:timers/promises';

import { must } from '../domain/collections.js';
import { digestOf } from '../domain/digest.js';
import { about } from '../domain/fact.js';
import type { Entry, PlanFact } from '../domain/facts.js';
import { experienceOf } from '../domain/prediction/experience.js';
import { Problem } from '../domain/problem.js';
import type { PlanExcerpt } from '../domain/records/excerpt.js';
import { foldPlan, newPlanRecord, nextEntry, type PlanRecord } from '../domain/records/plan.js';
import { reportOf, type PlanReport } from '../domain/views/report.js';
import type { Journal } from '../services/journal/journal.js';

type Fold = typeof foldPlan;

export async function readPlan(
  journal: Journal,
  id: string,
  fold: Fold = foldPlan,
): Promise<PlanRecord> {
  const [first, ...rest] = await journal.read('plan', id, 0);
  const record = newPlanRecord(id, must(first, `plan ${id}`));
  for (const entry of rest) fold(record, entry);
  await catchUp(journal, record, fold);
  return record;
}

/** Folds in the facts that were stored since `record` was read. */
export async function catchUp(
  journal: Journal,
  record: PlanRecord,
  fold: Fold = foldPlan,
): Promise<void> {
  for (;;) {
    const page = await journal.read('plan', record.id, record.seq);
    if (page.length === 0) return;
    for (const entry of page) fold(record, entry);
  }
}

/** How facts reach a plan's journal: on the host, or from a node. */
export interface Pen {
  readonly record: PlanExcerpt;
  write(fact: PlanFact): void;
  /** Writes a fact about a leaf, or with null, about the plan. */
  writeFor(leaf: { id: string } | null, fact: PlanFact): void;
  /** Tells the plan's user something. */
  notice(message: string): void;
  /** Returns the id by which a fact refers to `text`. It is stored no later than that fact. */
  keepLog(text: string): string | null;
  /** Resolves once every fact so far is durable. */
  flushed(): Promise<void>;
}

export function bodyId(text: string): string {
  return digestOf(text, 24);
}

export interface WriterListener {
  stored?(entries: readonly Entry<PlanFact>[], report: PlanReport): void;
  failed?(error: unknown): void;
}

/**
 * The lease holder's pen. A fact is in the record at once, and the facts of one event-loop turn
 * are stored as one batch. After a failure nothing more is stored, so the journal has no gap.
 */
export class PlanWriter implements Pen {
  readonly listeners = new Set<WriterListener>();
  #entries: Entry<PlanFact>[] = [];
  #bodies = new Map<string, string>();
  #stored: Promise<void> = Promise.resolve();

  constructor(
    private readonly journal: Journal,
    readonly record: PlanRecord,
    readonly fence: number,
    /** Makes durable what a batch refers to outside the journal. */
    private readonly secure?: (entries: readonly Entry<PlanFact>[]) => Promise<void>,
  ) {}

  write(fact: PlanFact): void {
    const entry = nextEntry(this.record, fact);
    foldPlan(this.record, entry);
    if (this.#entries.push(entry) > 1) return;
    this.#stored = this.#stored.then(() => nextTurn()).then(() => this.#store());
    this.#stored.catch((error: unknown) => {
      for (const listener of this.listeners) listener.failed?.(error);
    });
  }

  writeFor(leaf: { id: string } | null, fact: PlanFact): void {
    this.write(about(leaf?.id, fact));
  }

  notice(message: string): void {
    this.write({ type: 'NOTICE', data: { message } });
  }

  keepLog(text: string): string | null {
    if (text === '') return null;
    const id = bodyId(text);
    this.#bodies.set(id, text);
    return id;
  }

  flushed(): Promise<void> {
    return this.#stored;
  }

  async #store(): Promise<void> {
    const { id, seq } = this.record;
    const [entries, bodies, summary] = [this.#entries, this.#bodies, reportOf(this.record)];
    const experience =
      this.record.status.state === 'ACTIVE' ? undefined : experienceOf(this.record);
    this.#entries = [];
    this.#bodies = new Map();
    const batch = {
      kind: 'plan' as const,
      id,
      entries,
      bodies,
      summary: { ...summary, experience, seat: this.record.seat },
    };
    if (this.secure) await this.secure(entries);
    if (!(await this.journal.append(batch, seq - entries.length, this.fence))) {
      const message = `Another process has taken over plan ${id}, so this one stopped.`;
      throw new Problem('journal_failed', message, `See where it stands: agents plan show ${id}`);
    }
    for (const listener of this.listeners) listener.stored?.(entries, summary);
  }
}
