import { commitMessages } from '../../domain/applying/commit-messages.js';
import { partBranchName, partsOf, type Part } from '../../domain/applying/split.js';
import { halves, must, unique } from '../../domain/collections.js';
import { unapplied } from '../../domain/records/plan.js';
import type { Branch } from '../../domain/work.js';
import type { Repository } from '../../services/git/repository.js';
import type { Workshop } from '../workshop.js';
import { draftsOf, rebuild, type Stack } from './rebuilding.js';

/** A part that has passed, on top of those `below` it. */
interface Built {
  title: string;
  stack: Stack;
  below: Built[];
}

/** Makes the commits of `apply.split`, and yields their branches in the order to merge them in. */
export async function splitIntoBranches(
  shop: Workshop,
  signal: AbortSignal,
  whole: Stack,
): Promise<Branch[]> {
  const repository = await shop.repository();
  const built = await new Stacker(shop, repository, signal, whole).build(partsOf(shop.record));
  return commitBranches(shop, repository, built);
}

/** Finds for each part a few others on top of which it merges and passes. */
class Stacker {
  readonly #built = new Map<Part, Built>();

  constructor(
    private readonly shop: Workshop,
    private readonly repository: Repository,
    private readonly signal: AbortSignal,
    private readonly whole: Stack,
  ) {}

  /** A part that passes on none of those before it waits for those after it. */
  async build(parts: readonly Part[]): Promise<Built[]> {
    let left = parts;
    for (let before = Infinity; left.length > 0 && left.length < before;) {
      before = left.length;
      for (const part of left) {
        const built =
          part.needs.every((need) => this.#built.has(need)) && (await this.#place(part));
        if (built) this.#built.set(part, built);
      }
      left = left.filter((part) => !this.#built.has(part));
    }
    const floor = must(await this.#union(this.#all));
    // A fixup may do more to the whole than it did to the parts.
    const missing = await this.repository.changedPaths(floor, this.whole.head);
    return left.length + missing.length === 0 ? this.#all : [...this.#all, this.#rest(floor, left)];
  }

  get #all(): Built[] {
    return [...this.#built.values()];
  }

  async #place(part: Part): Promise<Built | null> {
    const known = this.#withBelow(part.needs.map((need) => must(this.#built.get(need))));
    const own = await this.#try(part, known);
    let others = this.#all.filter((built) => !known.includes(built));
    if (own || others.length === 0) return own;

    let best = await this.#try(part, this.#all);
    while (best && others.length > 1) {
      const [first, second] = halves(others);
      const onFirst = await this.#try(part, this.#withBelow([...known, ...first]));
      const narrower = onFirst ?? (await this.#try(part, this.#withBelow([...known, ...second])));
      if (!narrower) break;
      [best, others] = [narrower, onFirst ? first : second];
    }
    return best;
  }

  async #try({ title, leaves }: Part, below: Built[]): Promise<Built | null> {
    const floor = await this.#union(below);
    const batches = this.whole.batches.map((batch) => ({
      ...batch,
      leaves: batch.leaves.filter((id) => leaves.has(id)),
    }));
    const stack = floor && (await rebuild(this.shop, this.signal, floor, batches));
    if (!stack || 'failure' in stack) return null;
    const built = { title, stack, below };
    // The branches also have to merge with each other, whatever their fixups did.
    return (await this.#union([...this.#all, built])) ? built : null;
  }

  /** Parts that pass only together end in the plan's own head, which is known to pass. */
  #rest(floor: string, parts: readonly Part[]): Built {
    const leaves = parts.flatMap((part) => [...part.leaves]);
    const stack = {
      floor,
      head: this.whole.head,
      batches: [{ leaves, fixed: false }],
      isLump: true,
    };
    const title = parts.map((part) => part.title).join(' + ') || 'fixup';
    return { title, stack, below: this.#all };
  }

  #withBelow(parts: readonly Built[]): Built[] {
    const wanted = new Set(parts.flatMap((part) => [part, ...part.below]));
    return this.#all.filter((built) => wanted.has(built));
  }

  /** The base with these parts on it, or null if they conflict. */
  async #union(parts: readonly Built[]): Promise<string | null> {
    const { floor } = this.whole;
    if (parts.length === 0) return floor;
    const changes = parts.map(({ stack }) => ({ base: stack.floor, commit: stack.head }));
    const { head, conflicts } = await this.repository.compose(
      this.shop.record.id,
      floor,
      changes,
      'union',
    );
    return conflicts.length === 0 ? head : null;
  }
}

async function commitBranches(
  shop: Workshop,
  repository: Repository,
  parts: readonly Built[],
): Promise<Branch[]> {
  const { record, settings } = shop;
  const prefix = settings.apply.branch ?? `agents/${record.id}`;
  const taken = await repository.branches();
  const branches = new Map<Built, Branch>();
  for (const part of parts) {
    const { title, stack, below } = part;
    const covered = unique(below.flatMap((other) => other.below));
    const on = below
      .filter((other) => !covered.includes(other))
      .map((other) => must(branches.get(other)));
    const [parent = must(record.origin).base, ...merges] = on.map(({ commit }) => commit);
    const message = commitMessages.step(record, `what ${title} builds on`);
    const commit = await repository.commitAsUser(record.id, parent, [
      ...(merges.length > 0 ? [{ like: stack.floor, merges, message }] : []),
      ...(await draftsOf(shop, stack, commitMessages.part(record, title, unapplied(stack)))),
    ]);
    await repository.keep(record.id, `parts/${branches.size}`, commit);
    const name = partBranchName(prefix, title, taken);
    taken.push(name);
    branches.set(part, { name, commit, on: on.map((branch) => branch.name) });
  }
  return [...branches.values()];
}
