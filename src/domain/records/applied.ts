import { must, unique } from '../collections.js';
import type { FactOf, PlanFact } from '../facts.js';
import type { Reason } from '../problem.js';
import type { Batch, Branch, Landing } from '../work.js';
import type { PlanStatus } from './status.js';

/** Commits that Apply has put on a branch: those after `base`, up to `commit`. */
interface Piece {
  ref: string;
  base: string;
  commit: string;
}

/** What a plan has done to the user's branches. */
export interface Applied {
  pieces: Piece[];
  /** The new branches of `apply.split`. */
  branches: Branch[];
  /** The last commit, once all is applied that will be. */
  resultCommit: string | null;
  /** Files that the user edited during Apply, which therefore lack the plan's change. */
  kept: string[];
  /** A piece whose branch may or may not have moved. */
  intent: FactOf<'PIECE_INTENDED'>['data'] | null;
  /** A piece landed beside other work, so the head has to be built anew before the rest does. */
  strays: boolean;
  /** Why each `plan apply --ready` was refused, or null, by its request. */
  answers: Map<string, Reason | null>;
  undo: { landing: Landing; complete: boolean } | null;
}

export function newApplied(): Applied {
  return {
    pieces: [],
    branches: [],
    resultCommit: null,
    kept: [],
    intent: null,
    strays: false,
    answers: new Map(),
    undo: null,
  };
}

interface Applying {
  applied: Applied;
  status: PlanStatus;
  origin: { ref: string; base: string } | null;
  floor: string | null;
  batches: Batch[];
}

export function foldApplied(record: Applying, { type, data }: PlanFact): void {
  const { applied } = record;
  switch (type) {
    case 'PIECE_INTENDED':
      applied.intent = data;
      break;
    case 'PIECE_ABANDONED':
      applied.intent = null;
      break;
    case 'PIECE_APPLIED': {
      const { landing, base, head, batches, strays } = must(applied.intent);
      applied.pieces.push({ ref: landing.ref, base, commit: data.commit });
      Object.assign(applied, {
        intent: null,
        strays,
        kept: unique([...applied.kept, ...data.kept]),
      });
      record.origin = { ...must(record.origin), base: data.commit };
      record.floor = head;
      record.batches.splice(0, batches);
      break;
    }
    case 'PIECE_ANSWERED':
      applied.answers.set(data.request, data.refusal);
      break;
    case 'PLAN_REBASED':
      applied.strays = false;
      break;
    case 'APPLY_COMPLETE': {
      const { ref, branches } = must(record.status.landing);
      const piece = { ref, base: must(record.origin).base, commit: data.commit };
      // A host that died before the plan ended leaves its successor to say this again.
      if (branches) applied.branches = branches;
      else if (applied.resultCommit === null) applied.pieces.push(piece);
      applied.resultCommit = data.commit;
      applied.kept = unique([...applied.kept, ...data.kept]);
      break;
    }
    case 'PLAN_TERMINATED':
      if (data.outcome !== 'cancelled' && data.outcome !== 'constrained')
        applied.resultCommit ??= applied.pieces.at(-1)?.commit ?? null;
      break;
    case 'UNDO_INTENDED':
      applied.undo = { landing: data.landing, complete: false };
      break;
    case 'UNDO_COMPLETE':
      applied.undo = { ...must(applied.undo), complete: true };
      break;
  }
}
