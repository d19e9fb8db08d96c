import { must } from '../collections.js';

interface Progress {
  /** The leaves that are neither done nor hold a change that is ready. */
  missing: Set<string>;
  held: Set<string>;
  /** The leaves that were called to hand their changes in, and those of them that have. */
  called: number;
  handedIn: string[];
}

/**
 * Collects the changes that have to enter the merge queue together. A leaf that holds its change
 * has no actor meanwhile, so a large group costs no more than a small one until it is whole.
 */
export class Gathering {
  readonly #progress = new Map<readonly string[], Progress>();

  constructor(
    private readonly companionsOf: (id: string) => readonly string[],
    private readonly isDone: (id: string) => boolean,
  ) {}

  hasCompanions(id: string): boolean {
    return this.companionsOf(id).length > 1;
  }

  /** Whether `need` holds a change that the leaf may build on before it is merged. */
  holdsFor(id: string, need: string): boolean {
    return this.hasCompanions(id) && this.#progressOf(id).held.has(need);
  }

  /** The leaf is done, or holds a change. Returns the leaves to call, if that makes their entry whole. */
  arrived(id: string, hasChange: boolean): string[] {
    if (!this.hasCompanions(id)) return [];
    const entry = this.#progressOf(id);
    entry.missing.delete(id);
    if (hasChange) entry.held.add(id);
    if (entry.missing.size > 0) return [];
    const { held } = entry;
    Object.assign(entry, { missing: held, held: new Set(), called: held.size, handedIn: [] });
    return [...held];
  }

  /** Returns the entry's leaves once the last of them has handed in. */
  handedIn(id: string): string[] | null {
    if (!this.hasCompanions(id)) return [id];
    const { handedIn, called } = this.#progressOf(id);
    return handedIn.push(id) === called ? handedIn : null;
  }

  #progressOf(id: string): Progress {
    const members = this.companionsOf(id);
    if (!this.#progress.has(members)) {
      const missing = new Set(members.filter((member) => !this.isDone(member)));
      this.#progress.set(members, { missing, held: new Set(), called: 0, handedIn: [] });
    }
    return must(this.#progress.get(members));
  }
}
