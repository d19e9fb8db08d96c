import type { AttemptInput } from '../../domain/attempt.js';
import { must } from '../../domain/collections.js';
import type { Tenant } from '../tenant.js';

/** Makes the commits that attempts start from, where they build on unmerged changes of their group. */
export class Groundwork {
  /** The last one made for each group, by its first change. The next is as a rule that and a few more. */
  readonly #made = new Map<string, { base: string; commits: string[]; head: string }>();

  constructor(private readonly plan: Tenant) {}

  async baseOf({ base, groundwork, leaf, epoch }: AttemptInput): Promise<string> {
    if (groundwork.length === 0) return base;
    const commits = groundwork.map(({ commit }) => commit);
    const last = this.#made.get(must(commits[0]));
    const fits = last?.base === base && last.commits.every((commit, at) => commit === commits[at]);
    const [onto, rest] = fits
      ? [last.head, groundwork.slice(last.commits.length)]
      : [base, groundwork];
    if (rest.length === 0) return onto;
    // A change that conflicts is left out here, and sent back by the merge queue.
    const repository = await this.plan.repository();
    const name = `groundwork/${leaf.id}-${epoch}`;
    const { head } = await repository.compose(this.plan.record.id, onto, rest, name);
    this.#made.set(must(commits[0]), { base, commits, head });
    return head;
  }
}
