import { z } from 'zod';

import { unique } from '../collections.js';
import { findName } from '../names.js';
import { ValidationError } from '../problem.js';
import { table, text } from '../settings/fields.js';
import { toolNameSchema } from '../tools.js';

/** What a profile can ask about, besides a tool. A `call` is any that is not read-only. */
const TOPICS = ['strategy', 'leaf', 'call', 'destructive', 'apply'] as const;

const onCriticalSchema = z.enum(['revert', 'fail']);

/** A profile with its bases worked in. */
export const profileSchema = z.object({
  name: z.string(),
  description: z.string(),
  /** The built-in profile that its bases end in. */
  root: z.string(),
  require_approval_for: z.array(z.string()),
  max_consecutive_auto_decisions: z.int().nullable(),
  /** A person reviews a decision whose confidence is below it. */
  confidence_threshold: z.number().default(0),
  /** What a critical finding does: send the plan back to Strategize, or fail. */
  on_critical: onCriticalSchema.default('fail'),
});
export type Profile = z.infer<typeof profileSchema>;

export const profileFileSchema = z.strictObject({
  profile: z
    .strictObject({
      name: text.optional().describe('The name of its file, without `.toml`.'),
      description: z.string().default('').describe('What `agents profile list` says of it.'),
      base: text.default('semi-auto').describe('It asks for all that this profile does.'),
      overrides: table({
        require_approval_for: z
          .array(toolNameSchema(TOPICS))
          .default([])
          .describe('More topics and tools that wait for a person.'),
        max_consecutive_auto_decisions: z
          .int()
          .min(1)
          .optional()
          .describe('Decisions between two checkpoints.'),
        confidence_threshold: z
          .number()
          .min(0)
          .max(1)
          .optional()
          .describe('A person reviews a decision whose confidence is below it.'),
        on_critical: onCriticalSchema
          .optional()
          .describe('What a critical finding does: send the plan back to Strategize, or fail.'),
      }).describe('How it differs from its base.'),
    })
    .describe('When plans ask for approval.'),
});

export const customProfileSchema = profileFileSchema.shape.profile.required({ name: true });
export type CustomProfile = z.infer<typeof customProfileSchema>;

interface BuiltIn extends Pick<Profile, 'description' | 'confidence_threshold' | 'on_critical'> {
  asks: (typeof TOPICS)[number][];
}

const BUILT_IN = new Map(
  Object.entries<BuiltIn>({
    manual: {
      description: 'Every decision waits for approval.',
      asks: [...TOPICS],
      confidence_threshold: 1,
      on_critical: 'fail',
    },
    'semi-auto': {
      description: 'Destructive operations wait for approval.',
      asks: ['destructive'],
      confidence_threshold: 0.7,
      on_critical: 'fail',
    },
    auto: {
      description: 'Nothing waits. The guards still hold.',
      asks: [],
      confidence_threshold: 0,
      on_critical: 'revert',
    },
    supervised: {
      description: 'A checkpoint after each phase, and every few decisions.',
      asks: ['strategy', 'apply'],
      confidence_threshold: 0.5,
      on_critical: 'revert',
    },
    adaptive: {
      description: 'The level of trust in each domain decides what waits.',
      asks: [],
      confidence_threshold: 0.7,
      on_critical: 'fail',
    },
  }),
);

/** A project may have had an `adaptive` of its own before that was built in, and keeps it. */
export const isReservedName = (name: string): boolean => BUILT_IN.has(name) && name !== 'adaptive';

export function profileNames(custom: readonly CustomProfile[]): string[] {
  return unique([...BUILT_IN.keys(), ...custom.map(({ name }) => name)]);
}

/** A custom profile asks for all that its base does. `checkpointEvery` is for `supervised`. */
export function resolveProfile(
  name: string,
  custom: readonly CustomProfile[],
  checkpointEvery: number,
): Profile {
  const names = profileNames(custom);
  const hint = `The profiles are: ${names.join(', ')}.`;
  const resolve = (wanted: string, heirs: readonly string[]): Profile => {
    const name = findName(wanted, names) ?? wanted;
    const [builtIn, own] = [BUILT_IN.get(name), custom.find((profile) => profile.name === name)];
    if (builtIn && !own) {
      return {
        name,
        description: builtIn.description,
        root: name,
        require_approval_for: builtIn.asks,
        max_consecutive_auto_decisions: name === 'supervised' ? checkpointEvery : null,
        confidence_threshold: builtIn.confidence_threshold,
        on_critical: builtIn.on_critical,
      };
    }
    if (heirs.includes(name)) {
      throw new ValidationError(
        `The bases of these profiles make a cycle: ${[...heirs, name].join(' → ')}.`,
        hint,
      );
    }
    if (!own) {
      const role = heirs.length > 0 ? `, which "${heirs.at(-1)}" has as its base` : '';
      throw new ValidationError(`There is no profile "${name}"${role}.`, hint);
    }
    const base = resolve(own.base, [...heirs, name]);
    const { require_approval_for: asks, max_consecutive_auto_decisions: every } = own.overrides;
    return {
      name,
      description: own.description,
      root: base.root,
      require_approval_for: unique([...base.require_approval_for, ...asks]),
      max_consecutive_auto_decisions: every ?? base.max_consecutive_auto_decisions,
      confidence_threshold: own.overrides.confidence_threshold ?? base.confidence_threshold,
      on_critical: own.overrides.on_critical ?? base.on_critical,
    };
  };
  return resolve(name, []);
}
