import { planFactSchema, sessionFactSchema } from '../../domain/facts.js';
import type { StreamKind, Streams } from './journal.js';

const FACT_SCHEMAS = { plan: planFactSchema, session: sessionFactSchema };
const TYPE_NAME = /^[A-Z]+(_[A-Z]+)*$/;

/** A stored fact as its schema reads it, or else why that cannot. Releases add types of fact. */
export function checkedFact<Kind extends StreamKind>(
  kind: Kind,
  fact: unknown,
): Streams[Kind]['fact'] | 'newer' | 'damaged' {
  const schema = FACT_SCHEMAS[kind];
  const parsed = schema.safeParse(fact);
  if (parsed.success) return parsed.data;
  const type = (fact as { type?: unknown } | null)?.type;
  const isKnown = schema.options.some(({ shape }) => shape.type.value === type);
  return !isKnown && typeof type === 'string' && TYPE_NAME.test(type) ? 'newer' : 'damaged';
}
