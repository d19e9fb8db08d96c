import { z } from 'zod';

import { Problem } from '../problem.js';
import { table } from './fields.js';

const CAP_VARIABLE = 'TRUST_ESCALATION_CAP_DAYS';
const MAX_CAP_DAYS = 3650;

const days = z.number().min(0).max(MAX_CAP_DAYS);

export const trustSettingsSchema = table({
  escalation_cap_days: days
    .default(7)
    .describe(
      `A level of trust rises at most once in this time. \`${CAP_VARIABLE}\` overrides it.`,
    ),
});

/** The cap that the environment states, if it does. */
export function capDaysIn(env: Record<string, string | undefined>): number | undefined {
  const text = env[CAP_VARIABLE]?.trim();
  if (!text) return undefined;
  const { data } = days.safeParse(Number(text));
  if (data !== undefined) return data;
  const hint = `Give a number of days from 0 to ${MAX_CAP_DAYS}, or unset it.`;
  throw new Problem('bad_input', `${CAP_VARIABLE} cannot be "${text}".`, hint);
}
