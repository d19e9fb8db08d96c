import {
  ABSENT,
  countUntil,
  NO_NODE,
  type Moment,
  type Reel,
} from '../../domain/chronicle/reel.js';
import { must, sum } from '../../domain/collections.js';
import { groupState, type Tally } from '../../domain/records/lifecycle.js';
import { STANDING_NAMES, STANDINGS, type Standing } from '../../domain/views/standings.js';

const [RUNNING, PAUSED] = [STANDING_NAMES.indexOf('running'), STANDING_NAMES.indexOf('paused')];

export type Counts = Record<Standing, number>;

const noCounts = (): Counts =>
  Object.fromEntries(STANDING_NAMES.map((name) => [name, 0])) as Counts;

export const totalOf = (counts: Counts): number => sum(STANDING_NAMES, (name) => counts[name]);

/** Those that need a person. */
export const TROUBLES: readonly Standing[] = ['asking', 'halted', 'failed'];

/** A plan's tree as it stood after one fact. A node is its index in the reel, and the plan `NO_NODE`. */
export class Scene {
  readonly moment: Moment;
  readonly #standings: Int8Array;
  readonly #counts = new Map<number, Counts>([[NO_NODE, noCounts()]]);

  constructor(
    readonly reel: Reel,
    readonly seq: number,
    /** Its host has died, which no fact says. */
    isOrphan = false,
  ) {
    const { nodes, marks, moments } = reel;
    this.moment = must(moments[Math.max(0, countUntil(moments, seq) - 1)]);
    this.#standings = new Int8Array(nodes.length).fill(ABSENT);
    for (let at = 0, end = countUntil(marks, seq); at < end; at++) {
      const mark = must(marks[at]);
      this.#standings[mark[2]] = isOrphan && mark[3] === RUNNING ? PAUSED : mark[3];
    }
    // A group comes before all that is under it.
    for (let node = nodes.length - 1; node >= 0; node--) this.#countIn(node);
  }

  /** Undefined for a group, and for a leaf that is not in the tree. */
  standingOf(node: number): Standing | undefined {
    return STANDING_NAMES[this.#standings[node] ?? ABSENT];
  }

  /** The leaves under a group or the plan. */
  countsOf(node: number): Counts {
    return this.#counts.get(node) ?? noCounts();
  }

  has(node: number): boolean {
    return this.#counts.has(node) || this.standingOf(node) !== undefined;
  }

  /** The node of a subplan: the one that is in the tree, or else the last that was. */
  find(id: string): number | undefined {
    const { nodes } = this.reel;
    const shown = nodes.findLastIndex((node, at) => node.id === id && this.has(at));
    const found = shown >= 0 ? shown : nodes.findLastIndex((node) => node.id === id);
    return found >= 0 ? found : undefined;
  }

  /** Its place in the chart of its machine. Nothing under a plan is ACTIVE unless the plan is. */
  stateOf(node: number): string | undefined {
    if (node === NO_NODE) return this.moment.state;
    if (!this.has(node)) return undefined;
    const standing = this.standingOf(node);
    const state = standing ? STANDINGS[standing].chart : groupState(this.#tallyOf(node));
    if (!state.startsWith('ACTIVE')) return state;
    if (!this.moment.state.startsWith('ACTIVE')) return 'SUSPENDED';
    return standing ? state : 'ACTIVE.supervising';
  }

  #tallyOf(node: number): Tally {
    const [counts, tally] = [this.countsOf(node), {} as Tally];
    for (const name of STANDING_NAMES) {
      const { status } = STANDINGS[name];
      tally[status] = (tally[status] ?? 0) + counts[name];
    }
    return tally;
  }

  #countIn(node: number): void {
    const [standing, own] = [this.standingOf(node), this.#counts.get(node)];
    if (!standing && !own) return;
    const { parent } = must(this.reel.nodes[node]);
    const above = this.countsOf(parent);
    this.#counts.set(parent, above);
    if (standing) above[standing] += 1;
    else for (const name of STANDING_NAMES) above[name] += must(own)[name];
  }
}
