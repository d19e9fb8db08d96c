import { randomUUID } from 'node:crypto';

import { groupBy, must, unique } from '../../../domain/collections.js';
import { changesFolderOf } from '../../../domain/refs.js';
import { commitObject } from './commit-builder.js';
import type { Commit } from './object-reader.js';
import type { PackedObject } from './pack-format.js';

/** A commit that is to be kept alive under a ref. */
export interface Claim {
  ref: string;
  commit: Commit;
}

/** One update of a ref, and the claims that it meets. */
export interface RefMove {
  ref: string;
  oid: string;
  claims: readonly Claim[];
  /** The commit `oid`, if it was made for this. */
  link?: PackedObject;
}

/**
 * Git slows with each ref, and nothing looks a change up by its own. So a plan's changes share one,
 * which leads to a chain of commits that have them as parents.
 */
export class ChangeChains {
  /** No other writer has this name, so none can move a ref away from what this one keeps. */
  readonly #name = randomUUID();
  readonly #tips = new Map<string, string>();

  movesFor(claims: readonly Claim[]): RefMove[] {
    const byFolder = groupBy(claims, ({ ref }) => changesFolderOf(ref));
    return [...byFolder].flatMap<RefMove>(([folder, some]) =>
      folder === null
        ? some.map((claim) => ({ ref: claim.ref, oid: claim.commit.oid, claims: [claim] }))
        : this.#extend(`${folder}/${this.#name}`, some),
    );
  }

  noteMade({ ref, link }: RefMove): void {
    if (link) this.#tips.set(ref, link.oid);
  }

  #extend(ref: string, claims: readonly Claim[]): RefMove {
    const parents = [this.#tips.get(ref) ?? [], claims.map(({ commit }) => commit.oid)].flat();
    const link = commitObject(must(claims[0]).commit.tree, unique(parents), 'keep');
    return { ref, oid: link.oid, claims, link };
  }
}
