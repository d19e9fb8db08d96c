import { BEATS_PER_LEASE } from '../../domain/cluster/jobs.js';
import { isForeign, mismatchIn } from '../../domain/cluster/roll-call.js';
import { sum } from '../../domain/collections.js';
import { count } from '../../domain/wording.js';
import type { Cluster } from '../../services/cluster/cluster.js';
import type { Posting } from './posting.js';
import type { Site } from './site.js';

const LOOK_MS = 1000;
/** Every node answers a roll call, so one is made only this often while there are nodes. */
const LOOKS_PER_ROLL_CALL = 10;

/** Says so when a plan has no node that can work for it, and when it leaves nodes idle. It also replaces lost tickets. */
export class QueueWatch {
  readonly #timer = setInterval(() => void this.#look().catch(() => null), LOOK_MS);
  #looksToSkip = 0;
  #isDeserted = false;
  #hasToldOfRoom = false;
  #toldMismatch: string | undefined;
  #isClosed = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly site: Site,
    private readonly postings: ReadonlyMap<number, Posting>,
  ) {}

  close(): void {
    this.#isClosed = true;
    clearInterval(this.#timer);
  }

  async #look(): Promise<void> {
    const { cluster } = this;
    if (this.#looksToSkip-- > 0 || !cluster.wasPresentFor(2 * LOOK_MS)) return;
    const [wasUnattended, wasCapped] = [this.#isUnattended, this.#isCapped];
    this.#isDeserted &&= wasUnattended;
    if (!wasUnattended && (!wasCapped || this.#hasToldOfRoom) && this.#overdue.length === 0) return;
    const listening = await cluster.exchange.rollCall();
    if (this.#isClosed) return;
    if (listening.length > 0) this.#looksToSkip = LOOKS_PER_ROLL_CALL;
    const mismatch = mismatchIn(listening);
    if (mismatch && mismatch.message !== this.#toldMismatch) {
      this.#toldMismatch = mismatch.message;
      this.site.writer.notice(`${mismatch.message} ${mismatch.hint}`);
    }
    if (listening.length === 0 && this.#isUnattended && !this.#isDeserted) {
      this.#isDeserted = true;
      this.site.writer.notice(
        `No node is listening at ${cluster.where}, so the work waits. Start one on any machine: agents node`,
      );
    }
    const nodes = listening.filter((node) => !isForeign(node));
    const [all, busy] = [sum(nodes, ({ slots }) => slots), sum(nodes, (node) => node.busy)];
    if (this.#isCapped && all > Math.max(busy, this.#cap) && !this.#hasToldOfRoom) {
      this.#hasToldOfRoom = true;
      this.site.writer.notice(
        `The nodes have ${count(all, 'slot')}, and this plan runs at most ${count(this.#cap, 'leaf', 'leaves')} at once. For more: --parallel ${all}`,
      );
    }
    // With a slot free, a ticket that still waits is not in the queue. One too many does no harm.
    for (const posting of this.#overdue.slice(0, all - busy)) {
      posting.silentChecks = 0;
      await cluster.queue.offer(posting.lane, posting.ticket);
    }
  }

  get #overdue(): Posting[] {
    return [...this.postings.values()].filter(
      ({ isClaimed, silentChecks }) => !isClaimed && silentChecks > BEATS_PER_LEASE,
    );
  }

  /** Jobs wait, and none is being done. */
  get #isUnattended(): boolean {
    const postings = [...this.postings.values()];
    return postings.length > 0 && !postings.some(({ isClaimed }) => isClaimed);
  }

  get #cap(): number {
    return this.site.writer.record.status.config.settings.execution.max_parallel_subplans;
  }

  get #isCapped(): boolean {
    const { running, queued } = this.site.writer.record.tree.tallyOf(null);
    return running >= this.#cap && queued > 0;
  }
}
