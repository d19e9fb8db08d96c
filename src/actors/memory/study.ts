import pLimit from 'p-limit';

import { userOf } from '../../domain/access/caller.js';
import { unique } from '../../domain/collections.js';
import { withoutCredentials } from '../../domain/credentials.js';
import type { FactOf } from '../../domain/facts.js';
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
import { messageOf } from '../../domain/problem.js';
import {
  discreditedBy,
  type Fix,
  type Guidance,
  type Insight,
} from '../../domain/records/learning.js';
import { DAY_MS } from '../../domain/time.js';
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

type Work = Insight & { kind: 'work' };
type Cure = Pick<EntryDraft, 'text' | 'paths'>;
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
            ? await this.#takeWork(tools, insight, `${writer.record.id} ${of}`)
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

  /** A host may have died between the store and the journal. What bears this `lesson` is then only counted. */
  async #takeWork(tools: Tools, work: Work, lesson: string): Promise<Update> {
    const { memory } = tools;
    const isAccepted = work.outcome === 'accepted';
    const failed = (await memory.list({ ids: work.offered }))
      .filter(({ text }) => hasFailed(text, work.steps, isAccepted))
      .map((entry) => (entry.lesson === lesson ? entry : demoted(entry)));
    const entries = [
      ...(await this.#newFixes(tools, work, lesson)),
      ...(await this.#notes(tools, work)),
      ...(isAccepted ? await this.#procedure(tools, work, lesson, failed) : []),
    ];
    const changed = new Map([...failed, ...entries].map((entry) => [entry.id, entry]));
    await memory.put(Array.from(changed.values(), (entry) => ({ ...entry, lesson })));
    return { learned: unique(entries.map(({ id }) => id)), demoted: failed.map(({ id }) => id) };
  }

  /** The first fix for an error stands, since those after it have been shown that one. */
  async #newFixes(tools: Tools, { fixes, leaf }: Work, lesson: string): Promise<MemoryEntry[]> {
    const entries: MemoryEntry[] = [];
    for (const fix of fixes) {
      const output =
        fix.log && (await this.services.journal.readBody(this.writer.record.id, fix.log));
      const cue = errorsIn(tools.redact(output ?? fix.message)).join('\n');
      if (cue === '') continue;
      const entryWith = (cure: Cure): MemoryEntry =>
        this.#entry(
          tools,
          { by: 'agent', subplan: leaf.title },
          { kind: 'episodic', cue, ...cure },
        );
      const [known] = await tools.memory.list({ ids: [entryWith({ text: '' }).id] });
      if (known?.lesson === lesson) entries.push(known);
      const cure = known ? null : await this.#cureOf(tools, fix);
      if (cure) entries.push(entryWith(cure));
    }
    return entries;
  }

  /** Null for a fix that shows nothing or cannot be read, which must not hold up what comes after it. */
  async #cureOf({ repository, redact }: Tools, { from, to }: Fix): Promise<Cure | null> {
    if (this.writer.record.pruned) return null;
    try {
      // The work that failed may have been on an earlier head, so only the leaf's own paths count.
      const paths = (await repository.changedPaths(to.base, to.commit)).slice(0, MAX_FIX_PATHS);
      if (paths.length === 0) return null;
      const diff = await repository.diffText(from ?? to.base, to.commit, paths);
      const text = clip(redact(diff.replace(/^(diff --git|index) .*\n/gm, '')), MAX_FIX_CHARS);
      return text === '' ? null : { text, paths };
    } catch (error) {
      this.writer.notice(`A fix is left out of memory: ${messageOf(error)}`);
      return null;
    }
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

  async #procedure(
    tools: Tools,
    { steps, leaf }: Work,
    lesson: string,
    failed: readonly MemoryEntry[],
  ): Promise<MemoryEntry[]> {
    const text = procedureOf(steps);
    if (text === null) return [];
    const cue = taskOf(this.writer.record.goal, leaf, tools.redact);
    const draft = { kind: 'procedural', cue, text } as const;
    const entry = this.#entry(tools, { by: 'agent', subplan: leaf.title }, draft);
    const [stored] = await tools.memory.list({ ids: [entry.id] });
    if (stored?.lesson === lesson) return [stored];
    const known = failed.find(({ id }) => id === entry.id) ?? stored;
    return [known ? promoted({ ...entry, standing: known.standing }, entry.updated_at) : entry];
  }
}
