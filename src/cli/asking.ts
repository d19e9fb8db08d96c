import { createInterface } from 'node:readline/promises';
import { setTimeout as sleep } from 'node:timers/promises';

import { Problem } from '../domain/problem.js';
import type { Approval, PlanReport, Runtime } from '../index.js';
import type { Progress } from './progress.js';
import { reviewText } from './text/approvals.js';
import { paintFor } from './text/paint.js';

const MAX_SHOWN_LINES = 200;
const POLL_MS = 250;

/** Puts a plan's approvals to the person at the terminal, one at a time, while the plan goes on. */
export class Asker {
  readonly #handled = new Set<string>();
  #report: PlanReport | undefined;
  #open: { id: string; withdraw: AbortController; done: Promise<void> } | undefined;
  #error: Error | undefined;
  #isClosed = false;

  constructor(
    private readonly plans: Runtime['plans'],
    private readonly progress: Progress,
    signal: AbortSignal,
  ) {
    signal.addEventListener('abort', () => void this.close());
  }

  observe(report: PlanReport): void {
    this.#report = report;
    const isPending = report.pending_approvals.some(({ id }) => id === this.#open?.id);
    // The plan's own question is taken back and put again each time that it resumes.
    if (!isPending) this.#open?.withdraw.abort();
    this.#askNext();
  }

  /** Resolves to true once a plan at rest has an answer to go on with, or to false if none will come. */
  async answered({ id, pending_approvals_total: total }: PlanReport): Promise<boolean> {
    for (;;) {
      const now = await this.plans.show(id);
      if (this.#error) throw this.#error;
      if (this.#isClosed) return false;
      if (!this.#open) this.#handled.clear();
      this.observe(now);
      if (now.pending_approvals_total < Math.max(1, total)) return true;
      // An answer may also come from another terminal.
      await Promise.race([this.#open?.done, sleep(POLL_MS)]);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#open?.withdraw.abort();
    await this.#open?.done;
  }

  #askNext(): void {
    const report = this.#report;
    const next = report?.pending_approvals.find(({ id }) => !this.#handled.has(id));
    if (!report || !next || this.#open || this.#isClosed) return;
    const withdraw = new AbortController();
    const done = this.progress
      .aside(() => this.#ask(report.id, next, withdraw.signal))
      .then(
        () => void this.#handled.add(next.id),
        (error: Error) => {
          const isLate =
            error instanceof Problem && ['wrong_state', 'not_found'].includes(error.code);
          if (isLate) this.#handled.add(next.id);
          else if (error instanceof Problem && error.code === 'forbidden') this.#leaveTo(error);
          else if (error.name !== 'AbortError') [this.#error, this.#isClosed] = [error, true];
          if (!this.#isClosed)
            this.progress.say(
              `No answer was taken here: approval ${next.id} is no longer pending.`,
            );
        },
      )
      .finally(() => {
        this.#open = undefined;
        this.#askNext();
      });
    this.#open = { id: next.id, withdraw, done };
  }

  /** The plan then waits, as it does with no terminal. */
  #leaveTo({ message, hint }: Problem): void {
    this.#isClosed = true;
    for (const line of [message, hint]) this.progress.say(line);
  }

  async #ask(planId: string, { id }: Approval, signal: AbortSignal): Promise<void> {
    const lines = reviewText(await this.plans.review(planId, id), paintFor(process.stderr)).split(
      '\n',
    );
    const rest =
      lines.length > MAX_SHOWN_LINES ? [`The rest: agents plan review ${planId} ${id}`] : [];
    signal.throwIfAborted();
    process.stderr.write(`\n${[...lines.slice(0, MAX_SHOWN_LINES), ...rest].join('\n')}\n`);
    for (;;) {
      const key = (
        await this.#question(
          '[y] approve, [a] approve all like this, [n] reject, [l] later: ',
          signal,
        )
      ).toLowerCase();
      if (/^(y|yes|a|all)$/.test(key)) {
        this.#report = await this.plans.approve(planId, {
          approval: id,
          alike: key.startsWith('a'),
        });
        return;
      }
      if (/^no?$/.test(key)) {
        await this.plans.reject(planId, id, await this.#question('Why? ', signal));
        return;
      }
      if (/^l(ater)?$/.test(key)) void this.close();
    }
  }

  /** The terminal stays in its own mode, so Ctrl-C is the usual signal. The end of input means later. */
  async #question(text: string, signal: AbortSignal): Promise<string> {
    signal.throwIfAborted();
    const reader = createInterface({
      input: process.stdin,
      output: process.stderr,
      terminal: false,
    });
    const leave = (): void => void this.close();
    reader.on('close', leave);
    try {
      return (await reader.question(text, { signal })).trim();
    } finally {
      reader.off('close', leave).close();
    }
  }
}
