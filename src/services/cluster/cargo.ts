import pLimit from 'p-limit';

import type { Shipment } from '../../domain/cluster/parcels.js';
import { ANY } from '../../domain/cluster/subjects.js';
import { Problem } from '../../domain/problem.js';
import { changeRef } from '../../domain/refs.js';
import { commitsAmong, hasWhole } from '../git/history.js';
import type { Repository } from '../git/repository.js';
import type { Logged, Shipments } from './shipments.js';

/** A bundle leaves out what the first one and this many of the latest commits have brought. */
const MAX_KNOWN_COMMITS = 16;

/**
 * A plan's commits as a host sees them. Every commit that its journal names is in its log, so any
 * clone can take it over. Nodes read only the `ground`: the commits that jobs start from.
 */
export class Cargo {
  readonly #inTurn = pLimit(1);
  readonly #logged = new Set<string>();
  readonly #ground = new Set<string>();
  #first: readonly string[] = [];
  #latest: readonly string[] = [];
  #groundPosition = 0;
  /** How far each repository has been given the log. */
  readonly #restored = new Map<string, number>();

  constructor(private readonly shipments: Shipments) {}

  /** Whether it is a repository of the plan's project. */
  async belongsIn({ git }: Repository, base: string): Promise<boolean> {
    if ((await commitsAmong(git, [base])).length > 0) return true;
    for await (const [first] of this.shipments.pages('ground', 0))
      if (first) return (await commitsAmong(git, first.roots ?? [])).length > 0;
    return false;
  }

  /** Gives a clone all the commits of the log that it lacks. */
  restore(repository: Repository): Promise<void> {
    return this.#inTurn(async () => {
      const { git, root } = repository;
      for await (const page of this.shipments.pages(ANY, this.#restored.get(root) ?? 0)) {
        if (
          !(await hasWhole(
            git,
            page.flatMap(({ commits }) => commits),
          ))
        )
          await this.#restoreEach(repository, page).finally(() => repository.close());
        for (const logged of page) this.#note(logged);
        if (page.length > 0) this.#restored.set(root, page.at(-1)?.position ?? 0);
      }
    });
  }

  /** Puts commits in the log, unless they are there. */
  async secure(commits: readonly string[], open: () => Promise<Repository>): Promise<void> {
    if (commits.every((commit) => this.#logged.has(commit))) return;
    const repository = await open();
    await this.ship(
      commits.filter((commit) => !this.#logged.has(commit)),
      repository,
    );
  }

  /** Puts commits in the ground, and resolves to the position up to which a node has to read it. */
  async ship(commits: readonly string[], { git }: Repository): Promise<number> {
    const missing = (): string[] => commits.filter((commit) => !this.#ground.has(commit));
    if (missing().length === 0) return this.#groundPosition;
    await this.#inTurn(async () => {
      const known = [...new Set([...this.#first, ...this.#latest])];
      const shipment = missing().length > 0 && (await this.shipments.pack(git, missing(), known));
      if (!shipment) return;
      const position = await this.shipments.log('ground', shipment);
      this.#note({ ...shipment, kind: 'ground', position });
    });
    return this.#groundPosition;
  }

  /** Takes in the commits that a node has made. */
  async accept(shipment: Shipment, repository: Repository): Promise<void> {
    await this.shipments.unpack(repository.git, shipment);
    const [position] = await Promise.all([
      this.shipments.log('change', shipment),
      this.#keep(repository, shipment.commits),
    ]);
    this.#note({ ...shipment, kind: 'change', position });
  }

  async #restoreEach(repository: Repository, page: readonly Logged[]): Promise<void> {
    const { git, root } = repository;
    for (const logged of page) {
      const isLarge = 'objects' in logged.bundle;
      if (isLarge && (await hasWhole(git, logged.commits))) continue;
      await this.shipments.unpack(git, logged);
      if (!logged.isShallow || (await hasWhole(git, logged.commits))) continue;
      const message = `Plan ${this.shipments.planId} began in a shallow clone, and ${root} lacks the history below its base.`;
      throw new Problem('bad_input', message, 'Fetch the branch that it began on.');
    }
    await this.#keep(
      repository,
      page.flatMap(({ commits }) => commits),
    );
  }

  async #keep({ store }: Repository, commits: readonly string[]): Promise<void> {
    const refOf = (commit: string): string => changeRef(this.shipments.planId, commit, 0);
    await Promise.all(commits.map((commit) => store.keep(refOf(commit), commit)));
  }

  #note({ commits, kind, position }: Logged): void {
    for (const commit of commits) this.#logged.add(commit);
    if (kind !== 'ground') return;
    for (const commit of commits) this.#ground.add(commit);
    if (this.#first.length === 0) this.#first = commits.slice(0, 1);
    this.#latest = [...this.#latest, ...commits].slice(-MAX_KNOWN_COMMITS);
    this.#groundPosition = Math.max(this.#groundPosition, position);
  }
}
