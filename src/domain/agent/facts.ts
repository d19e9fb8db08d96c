import { z } from 'zod';

import { fact } from '../fact.js';
import { reasonSchema } from '../reason-schema.js';
import { approachSchema } from './approach.js';
import { stepSchema } from './memo.js';

export const phaseSchema = z.enum(['start', 'plan', 'act', 'observe', 'reflect', 'end']);
export type AgentPhase = z.infer<typeof phaseSchema>;

/** 0 for the agent of a leaf or the strategist, and 1 or 2 for a sub-agent. */
const level = z.int();
const log = z.string().nullable();

/** `snapshot` is a commit on `base`. `summary` and `memos` are bodies, as are the memos' results and inputs. */
export const checkpointedSchema = z.object({
  worker: z.string(),
  base: z.string(),
  snapshot: z.string(),
  /** The snapshot that its VM went on from, if it had one. */
  vm_snapshot: z.string().optional(),
  summary: z.string(),
  memos: z.string(),
});

/** What agents do. A leaf's carry its id, and the strategist's carry none. */
export const agentFactSchemas = [
  fact('AGENT_TRANSITIONED', { level, from: phaseSchema, to: phaseSchema }),
  fact('AGENT_PLANNED', { level, steps: z.array(stepSchema) }),
  fact('APPROACH_CHOSEN', approachSchema.shape),
  /** Its conversation no longer fitted the model's window, and began again from its summary. */
  fact('AGENT_COMPACTED', { level }),
  fact('MODEL_REPLIED', {
    level,
    model: z.string(),
    usage: z.object({
      input: z.number(),
      output: z.number(),
      cache_read: z.number(),
      cache_write: z.number(),
    }),
    usd: z.number(),
    duration_ms: z.number(),
    log,
  }),
  fact('TOOL_RAN', {
    level,
    tool: z.string(),
    call: z.string(),
    failed: z.boolean(),
    duration_ms: z.number(),
    log,
  }),
  /** These have passed the gate as a call, so nobody is asked about them again in the change. */
  fact('DELETION_CLEARED', { paths: z.array(z.string()) }),
  /** It goes into memory if the leaf is accepted. */
  fact('AGENT_NOTED', { fact: z.string(), links: z.array(z.string()) }),
  fact('AGENT_CHECKPOINTED', checkpointedSchema.shape),
  fact('AGENT_RESUMED', { snapshot: z.string() }),
  /** `log` is the patch from the draft to the final. */
  fact('AGENT_REFLECTED', { draft: z.string(), final: z.string(), changed: z.boolean(), log }),
  /** The progress of an outside agent. */
  fact('AGENT_REPORTED', { kind: z.string(), title: z.string(), log }),
  /** No leaf can use this worker until a person acts. */
  fact('WORKER_BLOCKED', { reason: reasonSchema }),
] as const;
