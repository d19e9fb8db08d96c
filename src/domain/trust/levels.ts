import { z } from 'zod';

import { UNKNOWN_TOOL } from '../tools.js';

export const DOMAINS = ['code_execution', 'file_write', 'search_docs', 'send_message'] as const;
export const domainSchema = z.enum(DOMAINS);
export type TrustDomain = z.infer<typeof domainSchema>;

export const LEVELS = ['OBSERVE', 'SUGGEST', 'DIRECT', 'AUTONOMOUS'] as const;
export const levelSchema = z.enum(LEVELS);
export type TrustLevel = z.infer<typeof levelSchema>;

/** All that the gate knows of trust. */
export type Levels = Readonly<Record<TrustDomain, TrustLevel>>;

/** The score from which each level can be had. */
export const THRESHOLDS: Record<TrustLevel, number> = {
  OBSERVE: 0,
  SUGGEST: 25,
  DIRECT: 50,
  AUTONOMOUS: 75,
};

export const rankOf = (level: TrustLevel): number => LEVELS.indexOf(level);

export const levelAbove = (level: TrustLevel): TrustLevel | undefined => LEVELS[rankOf(level) + 1];

export const levelBelow = (level: TrustLevel): TrustLevel => LEVELS[rankOf(level) - 1] ?? level;

export const lower = (a: TrustLevel, b: TrustLevel): TrustLevel => (rankOf(a) < rankOf(b) ? a : b);

export const higher = (a: TrustLevel, b: TrustLevel): TrustLevel => (rankOf(a) > rankOf(b) ? a : b);

export function levelFor(score: number): TrustLevel {
  return LEVELS.findLast((level) => score >= THRESHOLDS[level]) ?? 'OBSERVE';
}

export function eachDomain<Value>(
  valueOf: (domain: TrustDomain) => Value,
): Record<TrustDomain, Value> {
  const entries = DOMAINS.map((domain) => [domain, valueOf(domain)]);
  return Object.fromEntries(entries) as Record<TrustDomain, Value>;
}

export const STARTING_LEVELS: Levels = eachDomain(() => 'SUGGEST');

const STEERING_TOOLS = [
  'delegate',
  'tool_search',
  'split_leaf',
  'remember',
  'propose_strategy',
  'refine_area',
  UNKNOWN_TOOL,
];

const DOMAIN_OF_TOOL = new Map<string, TrustDomain | null>([
  ['shell_exec', 'code_execution'],
  ...['file_write', 'file_edit', 'file_delete', 'git_commit'].map(
    (tool) => [tool, 'file_write'] as const,
  ),
  ...['file_read', 'file_list', 'file_search'].map((tool) => [tool, 'search_docs'] as const),
  ...STEERING_TOOLS.map((tool) => [tool, null] as const),
]);

/** Null for one that only steers its agent. A tool from elsewhere reads, or else reaches outside. */
export function domainOfTool(tool: string, isReadOnly = false): TrustDomain | null {
  const known = DOMAIN_OF_TOOL.get(tool);
  if (known !== undefined) return known;
  return isReadOnly ? 'search_docs' : 'send_message';
}

/** A model only writes, until it calls for more. Every other worker is a program. */
export function domainOfWorker({ kind }: { kind: string }): TrustDomain {
  return kind === 'model' ? 'file_write' : 'code_execution';
}
