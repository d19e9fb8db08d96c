import { useEffect, useRef, useState } from 'preact/hooks';

import { reasonOf, type Reason } from '../../domain/problem.js';
import { ask, type Input, type Name, type Result } from './line.js';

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

/** Asks again when `input` or `version` changes. One request is out at a time, and the latest wins. */
export function useAnswer<N extends Name>(
  name: N,
  input: Input<N>,
  { version, subject = JSON.stringify(input) }: { version?: unknown; subject?: string } = {},
): Answer<Result<N>> {
  const [shown, show] = useState<Answer<Result<N>> & { subject?: string }>({});
  const line = useRef<{ next?: Question<N>; isBusy?: boolean }>({}).current;
  useEffect(() => {
    const serve = async (): Promise<void> => {
      line.isBusy = true;
      for (let question; (question = line.next);) {
        delete line.next;
        const answer = await ask(question.name, question.input).then(
          (value) => ({ value }),
          (error: unknown) => ({ problem: reasonOf(error) }),
        );
        show({ ...answer, subject: question.subject });
      }
      line.isBusy = false;
    };
    line.next = { name, input, subject };
    if (!line.isBusy) void serve();
    return () => delete line.next;
  }, [name, JSON.stringify(input), version]);
  return shown.subject === subject ? shown : {};
}
