import { z } from 'zod';

import { groupBy, must } from '../collections.js';
import { messageOf } from '../problem.js';
import { globs, text, withEach } from './fields.js';

const regex = text.superRefine((source, context) => {
  try {
    new RegExp(source);
  } catch (error) {
    context.addIssue({ code: 'custom', message: messageOf(error) });
  }
});

/** The keys with which a rule can be checked. Without any, a model judges its text. */
export const KINDS = ['forbid_paths', 'forbid', 'forbid_code', 'check'] as const;

export const invariantSchema = z
  .strictObject({
    name: text.describe('An invariant of a narrower level replaces one of the same name.'),
    text: text.optional().describe('The rule in words. Where it stands alone, a model judges it.'),
    forbid_paths: globs
      .min(1)
      .optional()
      .describe('Paths that no change may add, alter or delete.'),
    forbid: regex.optional().describe('A regular expression that no added line may match.'),
    forbid_code: text.optional().describe('An ast-grep pattern that no added code may match.'),
    check: text.optional().describe('A command that exits 0 while the rule holds.'),
    paths: globs.min(1).optional().describe('The files that it is about. Without any, all.'),
    when: z
      .enum(['always', 'apply'])
      .optional()
      .describe('With `apply`, only the whole change has to meet it.'),
    non_overridable: z
      .boolean()
      .optional()
      .describe('No narrower level can replace it, and nobody can waive it.'),
  })
  .refine((invariant) => ['text' as const, ...KINDS].some((key) => invariant[key] !== undefined), {
    path: ['text'],
    error: `it needs this, or one of ${KINDS.join(', ')}`,
  })
  .meta({ anyOf: withEach(['text', ...KINDS]) });
export type Invariant = z.infer<typeof invariantSchema>;

export function isTextOnly(invariant: Invariant): boolean {
  return KINDS.every((key) => invariant[key] === undefined);
}

/** What people and models are told of it. */
export function ruleOf({
  text,
  forbid_paths,
  forbid,
  forbid_code,
  check,
  paths,
  when,
}: Invariant): string {
  const terms = [
    forbid_paths && `no change to ${forbid_paths.join(', ')}`,
    forbid && `no added line matches /${forbid}/`,
    forbid_code && `no added code matches \`${forbid_code}\``,
    check && `\`${check}\` passes`,
    paths && `in ${paths.join(', ')}`,
    when === 'apply' && 'once all is done',
  ]
    .filter(Boolean)
    .join('; ');
  return text && terms ? `${text} (${terms})` : (text ?? terms);
}

export interface Statement {
  invariant: Invariant;
  /** `global` is the user's own config. */
  scope: string;
}

/** The invariant that holds under one name, and those of that name that do not. */
export interface Reconciled extends Statement {
  others: Statement[];
}

/** `levels` go from the most general to the most specific. */
export function reconcile(
  levels: readonly { source: string; layer: Record<string, unknown> }[],
): Reconciled[] {
  const statements: Statement[] = [];
  for (const { source, layer } of levels) {
    for (const invariant of z.array(invariantSchema).parse(layer.invariants ?? [])) {
      const own = { invariant, scope: source === 'user' ? 'global' : source };
      statements.push(own);
    }
  }
  return [...groupBy(statements, ({ invariant }) => invariant.name).values()].map((namesakes) => {
    const winner =
      namesakes.find(({ invariant }) => invariant.non_overridable) ?? must(namesakes.at(-1));
    return { ...winner, others: namesakes.filter((other) => other !== winner) };
  });
}
