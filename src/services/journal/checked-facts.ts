import { planFactSchema, sessionFactSchema } from '../../domain/facts.js';
import { Problem } from '../../domain/problem.js';
import type { StreamKind, Streams } from './journal.js';

const FACT_SCHEMAS = { plan: planFactSchema, session: sessionFactSchema };

/** A stored fact, as its schema reads it. */
export function checkedFact<Kind extends StreamKind>(
  { kind, id, seq, store }: { kind: Kind; id: string; seq: number; store: string },
  fact: unknown,
): Streams[Kind]['fact'] {
  const parsed = FACT_SCHEMAS[kind].safeParse(fact);
  if (parsed.success) return parsed.data;
  throw new Problem(
    'journal_failed',
    `Fact ${seq} of ${kind} ${id} in ${store} cannot be read.`,
    'If a newer release wrote it, upgrade cleveragents-ts. Otherwise it is damaged.',
  );
}
