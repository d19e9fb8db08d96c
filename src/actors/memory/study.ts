import pLimit from 'p-limit';

import { userOf } from '../../domain/access/caller.js';
import { unique } from '../../domain/collections.js';
import type { FactOf } from '../../domain/facts.js';
import { withoutCredentials } from '../../domain/memory/credentials.js';
import {
  MAX_FACT_CHARS,
  newEntry,
  type EntryDraft,
  type MemoryEntry,
  type MemorySource,
} from '../../domain/memory/entry.js';
import { errorsIn } from '../../domain/memory/errors.js';
import {
  demoted,
  hasFailed,
  procedureOf,
  promoted,
  taskOf,
} from '../../domain/memory/procedures.js';
import {
  discreditedBy,
  type Fix,
  type Guidance,
  type Insight,
} from '../../domain/records/learning.js';
import { clip } from '../../domain/wording.js';
import type { Repository } from '../../services/git/repository.js';
import { redactorFor, type Redact } from '../agent/secrets.js';
import { openPlanRepository } from '../plan-repository.js';
import type { PlanWriter } from '../plan-writer.js';
import type { Services } from '../services.js';
import { Memory } from './memory.js';

const MAX_FIX_CHARS = 1800;
const MAX_FIX_PATHS = 20;
const MAX_EXPIRED_AT_ONCE = 500;
export const DAY_MS = 24 * 3600 * 1000;

type Work = Insight & { kind: 'work' };
type Update = Omit<FactOf<'MEMORY_UPDATED'>['data'], 'of' | 'dropped'>;

interface Tools {
  memory: Memory;
  repository: Repository;
  redact: Redact;
}

/** Writes what a plan has to teach into memory. The journal marks how far, so nothing is taught twice. */
export class Study {
  readonly #inTurn = pLimit(1);
  #tools: Promise<Tools> | undefined;

  constructor(
    private readonly services: Services,
    private readonly writer: PlanWriter,
  ) {}

  catchUp(): Promise<void> {
    const { writer } = this;
    const { learning } = writer.record;
    return this.#inTurn(async () => {
      for (const [of, insight] of learning.pending) {
        await writer.flushed();
        const tools = await (this.#tools ??= this.#open());
        const dropped = unique(
          discreditedBy(learning, insight).flatMap((id) => [...(learning.taught.get(id) ?? [])]),
        );
        await tools.memory.forget(dropped);
        const update =
          insight.kind === 'work'
            ? await this.#takeWork(tools, insight)
            : await this.#takeGuidance(tools, insight.guidance);
        const leaf = insight.kind === 'work' ? insight.leaf : null;
        writer.writeFor(leaf, { type: 'MEMORY_UPDATED', data: { of, ...update, dropped } });
      }
    });
  }

  async #open(): Promise<Tools> {
    const [{ services }, { record }] = [this, this.writer];
    const repository = await openPlanRepository(services, record);
    const scope = { user: userOf(record), project: await repository.project({ pin: true }) };
    const memory = new Memory(await services.memory(), scope);
    const known = await redactorFor(services, repository, record.status.config.settings);
    await this.#expire(memory);
    return { memory, repository, redact: (text) => withoutCredentials(known(text)) };
  }

  /** The extra day is for sessions that are still at work. */
  async #expire(memory: Memory): Promise<void> {
    const { keep_days } = this.writer.record.status.config.settings.memory;
    const updatedBeforeMs = this.services.now() - (keep_days + 1) * DAY_MS;
    for (const kind of ['episodic', 'procedural'] as const) {
      const old = await memory.list({
        kind,
        by: 'agent',
        updatedBeforeMs,
        limit: MAX_EXPIRED_AT_ONCE,
      });
      const others = old.filter(({ source }) => source.session_id !== this.writer.record.sessionId);
      await memory.forget(others.map(({ id }) => id));
    }
  }

  #entry(
    { redact }: Tools,
    { by, subplan }: Pick<MemorySource, 'by' | 'subplan'>,
    { cue, text, ...rest }: Omit<EntryDraft, 'source'>,
  ): MemoryEntry {
    const { id: plan_id, sessionId: session_id } = this.writer.record;
    const source = { by, plan_id, session_id, subplan: subplan && clip(redact(subplan), 200) };
    const [safeCue, safeText] = [clip(redact(cue), 2 * MAX_FACT_CHARS), redact(text)];
    const most = rest.kind === 'procedural' ? Infinity : MAX_FACT_CHARS;
    return newEntry(
      { ...rest, cue: safeCue, text: clip(safeText, most), source },
      this.services.now(),
    );
  }

  async #takeGuidance(tools: Tools, guidance: Guidance | undefined): Promise<Update> {
    if (!guidance) return { learned: [], demoted: [] };
    const { text, subplan, goal } = guidance;
    const cue = [text, subplan ?? [], goal].flat().join('\n');
    const entry = this.#entry(
      tools,
      { by: 'correction', subplan },
      { kind: 'semantic', cue, text },
    );
    await tools.memory.put([entry]);
    return { learned: [entry.id], demoted: [] };
  }

  async #takeWork(tools: Tools, work: Work): Promise<Update> {
    const { memory } = tools;
    const isAccepted = work.outcome === 'accepted';
    const failed = (await memory.list({ ids: work.offered })).filter(({ text }) =>
      hasFailed(text, work.steps, isAccepted),
    );
    await memory.put(failed.map(demoted));
    const entries = [
      ...(await this.#newFixes(tools, work)),
      ...(await this.#notes(tools, work)),
      ...(isAccepted ? await this.#procedure(tools, work) : []),
    ];
    await memory.put(entries);
    return { learned: unique(entries.map(({ id }) => id)), demoted: failed.map(({ id }) => id) };
  }

  /** The first fix for an error stands, since those after it have been shown that one. */
  async #newFixes(tools: Tools, { fixes, leaf }: Work): Promise<MemoryEntry[]> {
    const entries: MemoryEntry[] = [];
    for (const fix of fixes) {
      const draft = await this.#draftOf(tools, fix);
      const entry = draft && this.#entry(tools, { by: 'agent', subplan: leaf.title }, draft);
      if (entry && (await tools.memory.list({ ids: [entry.id] })).length === 0) entries.push(entry);
    }
    return entries;
  }

  /** Null for a fix that shows nothing, and for one whose plan was pruned. */
  async #draftOf(
    { repository, redact }: Tools,
    { log, message, from, to }: Fix,
  ): Promise<Omit<EntryDraft, 'source'> | null> {
    const { record } = this.writer;
    const output = log && (await this.services.journal.readBody(record.id, log));
    const errors = errorsIn(redact(output ?? message));
    if (errors.length === 0 || record.pruned) return null;
    // The work that failed may have been on an earlier head, so only the leaf's own paths count.
    const paths = (await repository.changedPaths(to.base, to.commit)).slice(0, MAX_FIX_PATHS);
    if (paths.length === 0) return null;
    const diff = await repository.diffText(from ?? to.base, to.commit, paths);
    const text = clip(redact(diff.replace(/^(diff --git|index) .*\n/gm, '')), MAX_FIX_CHARS);
    return text === '' ? null : { kind: 'episodic', cue: errors.join('\n'), text, paths };
  }

  async #notes(tools: Tools, { notes, leaf }: Work): Promise<MemoryEntry[]> {
    const known = await tools.memory.list({
      kind: 'semantic',
      ids: notes.flatMap(({ links }) => links),
    });
    return notes.map(({ fact: text, links: named }) => {
      const links = known.map(({ id }) => id).filter((id) => named.includes(id));
      const draft = { kind: 'semantic', cue: `${text}\n${leaf.title}`, text, links } as const;
      return this.#entry(tools, { by: 'agent', subplan: leaf.title }, draft);
    });
  }

  async #procedure(tools: Tools, { steps, leaf }: Work): Promise<MemoryEntry[]> {
    const text = procedureOf(steps);
    if (text === null) return [];
    const draft = { kind: 'procedural', cue: taskOf(this.writer.record.goal, leaf), text } as const;
    const entry = this.#entry(tools, { by: 'agent', subplan: leaf.title }, draft);
    const [known] = await tools.memory.list({ ids: [entry.id] });
    return [known ? promoted({ ...entry, standing: known.standing }, entry.updated_at) : entry];
  }
}
