import { z } from 'zod';

import { digestOf } from '../digest.js';

export const MAX_FACT_CHARS = 2000;
export const MAX_LINKS = 20;

/** `episodic`: the fix for an error. `semantic`: a fact. `procedural`: calls that passed validation. */
export const MEMORY_KINDS = ['episodic', 'semantic', 'procedural'] as const;
export type MemoryKind = (typeof MEMORY_KINDS)[number];

/** Whose memory, of which project. Nothing passes from one scope to another. */
export interface MemoryScope {
  user: string;
  project: string;
}

const sourceSchema = z.object({
  by: z.enum(['user', 'correction', 'agent']),
  plan_id: z.string().nullable(),
  session_id: z.string().nullable(),
  /** The title of the subplan. */
  subplan: z.string().nullable(),
});
export type MemorySource = z.infer<typeof sourceSchema>;

export const memoryEntrySchema = z.object({
  id: z.string().regex(/^[\da-f]{12}$/),
  kind: z.enum(MEMORY_KINDS),
  /** What it is found by: the error, the fact, or the task. */
  cue: z.string(),
  text: z.string(),
  /** The files that a fix changes, or the globs to which a fact is limited. */
  paths: z.array(z.string()),
  /** The ids of facts that go with this one. */
  links: z.array(z.string()),
  source: sourceSchema,
  /** A procedure is offered while this is above 0. */
  standing: z.int().nullable(),
  /** When it was last stated or borne out. */
  updated_at: z.iso.datetime(),
  /** The plan and the fact that last changed it, by which a change that is redone is made once. */
  lesson: z.string().optional(),
});
export type MemoryEntry = z.infer<typeof memoryEntrySchema>;

export type EntryDraft = Pick<MemoryEntry, 'kind' | 'cue' | 'text' | 'source'> &
  Partial<Pick<MemoryEntry, 'paths' | 'links'>>;

/** It is safe in a subject and in a file's name. */
export const scopeKey = ({ user, project }: MemoryScope): string =>
  digestOf(JSON.stringify([user, project]), 24);

/** What is learned twice is one entry. A plan keeps one fix for each error. */
function idOf({ kind, cue, text, source }: EntryDraft): string {
  const identity = { episodic: [source.plan_id, cue], semantic: [text], procedural: [cue, text] };
  return digestOf(JSON.stringify([kind, source.by, ...identity[kind]]), 12);
}

export function newEntry(draft: EntryDraft, nowMs: number): MemoryEntry {
  const { kind, cue, text, source, paths = [], links = [] } = draft;
  const [id, updated_at] = [idOf(draft), new Date(nowMs).toISOString()];
  const standing = kind === 'procedural' ? 1 : null;
  return { id, kind, cue, text, paths, links, source, standing, updated_at };
}
