import { addNew } from '../collections.js';

/** A plan that wants slots, and whose it is. */
export interface Claimant {
  user: string;
  plan: string;
}

interface Account extends Claimant {
  /** The leaves that have a slot. */
  holding: Set<string>;
  waiting: Map<string, () => void>;
  /** The number of the grant that it last got. */
  servedAt: number;
}

/**
 * Slots that many plans share. A free one goes to the user who holds fewest, then to the plan of
 * theirs that holds fewest, then to the one that has waited longest. So neither a large plan nor many
 * plans crowd anyone out, and no slot is idle while a leaf waits.
 */
export class FairShare {
  readonly #accounts = new Map<string, Account>();
  readonly #heldBy = new Map<string, number>();
  #held = 0;
  #grants = 0;
  #onDrained: (() => void) | undefined;

  constructor(public slots: number) {}

  /** Resolves once the leaf has a slot. It keeps that until `free`. */
  take(claimant: Claimant, leaf: string, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const account = this.#accountOf(claimant);
      const giveUp = (): void => {
        account.waiting.delete(leaf);
        reject(signal.reason as Error);
      };
      signal.addEventListener('abort', giveUp);
      account.waiting.set(leaf, () => {
        signal.removeEventListener('abort', giveUp);
        resolve();
      });
      this.#grant();
    });
  }

  free(plan: string, leaf: string): void {
    const account = this.#accounts.get(plan);
    if (!account?.holding.delete(leaf)) return;
    this.#count(account, -1);
    this.#grant();
  }

  /** The plan has come to rest. */
  leave(plan: string): void {
    const account = this.#accounts.get(plan);
    this.#accounts.delete(plan);
    if (account) this.#count(account, -account.holding.size);
    this.#grant();
  }

  /** Gives out no more, and resolves once all are back. */
  drain(): Promise<void> {
    return new Promise((resolve) => {
      this.#onDrained = resolve;
      this.#grant();
    });
  }

  #accountOf({ user, plan }: Claimant): Account {
    const fresh = { user, plan, holding: new Set<string>(), waiting: new Map(), servedAt: 0 };
    const account = this.#accounts.get(plan) ?? fresh;
    this.#accounts.set(plan, account);
    return account;
  }

  #grant(): void {
    if (this.#onDrained && this.#held === 0) this.#onDrained();
    while (!this.#onDrained && this.#held < this.slots) {
      const account = this.#neediest();
      const [next] = account?.waiting ?? [];
      if (!account || !next) return;
      const [leaf, admit] = next;
      account.waiting.delete(leaf);
      account.servedAt = ++this.#grants;
      if (addNew(account.holding, leaf)) this.#count(account, 1);
      admit();
    }
  }

  #neediest(): Account | undefined {
    const ofUser = ({ user }: Account): number => this.#heldBy.get(user) ?? 0;
    const order = (a: Account, b: Account): number =>
      ofUser(a) - ofUser(b) || a.holding.size - b.holding.size || a.servedAt - b.servedAt;
    let best: Account | undefined;
    for (const account of this.#accounts.values())
      if (account.waiting.size > 0 && (!best || order(account, best) < 0)) best = account;
    return best;
  }

  #count({ user }: Account, change: number): void {
    this.#held += change;
    this.#heldBy.set(user, (this.#heldBy.get(user) ?? 0) + change);
  }
}
