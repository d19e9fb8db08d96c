import type { Entry, PlanFact, SessionFact } from '../../domain/facts.js';
import type { SessionRecord } from '../../domain/records/session.js';
import type { PlanSummary } from '../../domain/views/report.js';

/** The kinds of stream, with their facts and the summary that is cached beside them. */
export interface Streams {
  plan: { fact: PlanFact; summary: PlanSummary };
  session: { fact: SessionFact; summary: SessionRecord };
}
export type StreamKind = keyof Streams;

export interface Batch<Kind extends StreamKind> {
  kind: Kind;
  id: string;
  entries: readonly Entry<Streams[Kind]['fact']>[];
  summary: Streams[Kind]['summary'];
  /** Large texts that the facts refer to, by id. */
  bodies?: ReadonlyMap<string, string>;
}

/** The right to write a plan. It is kept alive until it is released or its process dies. */
export interface Lease {
  /** Grows with every holder. An append with an older one is refused. */
  fence: number;
  release(): Promise<void>;
}

export interface Holder {
  machine: string;
  pid: number;
  /** It runs the plan and listens for commands. Other holders only write a few facts and leave. */
  hosting: boolean;
}

/** The fence of a stream that was never leased. */
export const NO_FENCE = 0;

/** Where facts are kept. Every method rejects with a `journal_failed` Problem if the store fails. */
export interface Journal {
  /** Stores all of the batch, or returns false if `expectedSeq` or `fence` is out of date. */
  append<Kind extends StreamKind>(
    batch: Batch<Kind>,
    expectedSeq: number,
    fence: number,
  ): Promise<boolean>;
  /** One page of the entries after `afterSeq`. It is empty at the end, and never has a gap. */
  read<Kind extends StreamKind>(
    kind: Kind,
    id: string,
    afterSeq: number,
  ): Promise<Entry<Streams[Kind]['fact']>[]>;
  /** The summaries of the streams whose id starts with `prefix`, newest first. */
  summaries<Kind extends StreamKind>(
    kind: Kind,
    prefix?: string,
  ): Promise<Streams[Kind]['summary'][]>;
  readBody(planId: string, bodyId: string): Promise<string | null>;
  dropBodies(planId: string): Promise<void>;
  /** Gives the room of what was dropped back to the disk. */
  shrink(): Promise<void>;
  /** Looks for damage in the store itself, also where no read would meet it. */
  check(): Promise<void>;
  /** Takes the plan's lease, or tells who has it. */
  lease(planId: string, hosting: boolean): Promise<Lease | Holder>;
  holder(planId: string): Promise<Holder | null>;
}

/** What tells where a plan stands. */
export type Summaries = Pick<Journal, 'summaries' | 'holder'>;
