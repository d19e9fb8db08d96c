import { pushTo } from '../collections.js';
import { DecisionLog } from '../decisions/log.js';
import type { Entry, PlanFact } from '../facts.js';
import { foldPlan, newPlanRecord, type PlanRecord } from '../records/plan.js';
import { Recorder } from './recorder.js';
import type { Reel } from './reel.js';

/** A plan's whole history in memory, so that a question about one part reads no other. */
export class Chronicle {
  readonly record: PlanRecord;
  readonly log: DecisionLog;
  /** The entry with `seq` is at `seq - 1`. */
  readonly entries: Entry<PlanFact>[] = [];
  readonly #recorder: Recorder;
  readonly #byLeaf = new Map<string, Entry<PlanFact>[]>();
  /** The last run of each validation that the next merge will rest on. */
  readonly #grounds = new Map<string, Entry<PlanFact>>();

  constructor(id: string, first: Entry<PlanFact>) {
    this.record = newPlanRecord(id, first);
    this.log = new DecisionLog(this.record);
    this.#recorder = new Recorder(this.record);
    this.#note(first);
  }

  get reel(): Reel {
    return this.#recorder.reel;
  }

  fold(entry: Entry<PlanFact>): void {
    foldPlan(this.record, entry);
    this.log.fold(entry.fact);
    this.#note(entry);
  }

  /** A leaf's own facts, with the merge of its change and the runs which that passed. */
  entriesOf(leafId: string): readonly Entry<PlanFact>[] {
    return this.#byLeaf.get(leafId) ?? [];
  }

  #note(entry: Entry<PlanFact>): void {
    const { type, data, subplan_id } = entry.fact;
    this.entries.push(entry);
    this.#recorder.note(entry);
    const leafId = type === 'APPROVAL_REQUESTED' ? data.subplan_id : subplan_id;
    if (leafId) pushTo(this.#byLeaf, leafId, entry);
    else if (type === 'VALIDATION_RAN' && (data.stage === 'merge' || data.stage === 'group')) {
      if (data.exit_code === 0 || !data.required) this.#grounds.set(data.name, entry);
    } else if (type === 'CHANGES_MERGED') {
      const shared = [...this.#grounds.values(), entry].sort((a, b) => a.seq - b.seq);
      for (const id of data.leaves) for (const one of shared) pushTo(this.#byLeaf, id, one);
      this.#grounds.clear();
    }
  }
}
