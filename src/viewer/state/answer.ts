import { useEffect, useState } from 'preact/hooks';

import { reasonOf, type Reason } from '../../domain/problem.js';
import { ask, RETRY_MS, sleep, type Input, type Name, type Result } from './line.js';

/** With neither, it is on its way. */
export interface Answer<T> {
  value?: T;
  problem?: Reason;
}

interface Question<N extends Name> {
  name: N;
  input: Input<N>;
  /** What it is about. While that stays, the last answer is shown until the next has come. */
  subject: string;
}

type Shown<N extends Name> = Answer<Result<N>> & { subject?: string };

/** It has one request out at a time, since a browser has few connections. The latest question wins. */
class Asker<N extends Name> {
  #next: Question<N> | undefined;
  #current: { subject: string; over: AbortController } | undefined;

  constructor(private readonly show: (shown: Shown<N>) => void) {}

  ask(question: Question<N>): void {
    this.#next = question;
    if (!this.#current) void this.#serve();
    else if (this.#current.subject !== question.subject) this.#current.over.abort();
  }

  leave(): void {
    this.#next = undefined;
    this.#current?.over.abort();
  }

  async #serve(): Promise<void> {
    for (let question; (question = this.#next);) {
      const [{ name, input, subject }, over] = [question, new AbortController()];
      [this.#next, this.#current] = [undefined, { subject, over }];
      try {
        this.show({ value: await ask(name, input, over.signal), subject });
      } catch (error) {
        if (over.signal.aborted) continue;
        const problem = reasonOf(error);
        const isAway = problem.code === 'unavailable';
        this.show({ problem, subject });
        if (isAway) await sleep(RETRY_MS);
        if (isAway && !over.signal.aborted) this.#next ??= question;
      }
    }
    this.#current = undefined;
  }
}

/** Asks again when `input` or `version` changes, and until a server that is away is back. */
export function useAnswer<N extends Name>(
  name: N,
  input: Input<N>,
  { version, subject = JSON.stringify(input) }: { version?: unknown; subject?: string } = {},
): Answer<Result<N>> {
  const [shown, show] = useState<Shown<N>>({});
  const [line] = useState(() => new Asker<N>(show));
  useEffect(() => line.ask({ name, input, subject }), [name, JSON.stringify(input), version]);
  useEffect(() => () => line.leave(), []);
  return shown.subject === subject ? shown : {};
}
