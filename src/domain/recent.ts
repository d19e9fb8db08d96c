/** Keeps what was used of late: at least `capacity` of it by weight, and at most about twice that. */
export class Recent<T> {
  #young = new Map<string, T>();
  #old = new Map<string, T>();
  #weight = 0;

  constructor(
    private readonly capacity: number,
    private readonly weigh: (value: T) => number,
  ) {}

  get(key: string): T | undefined {
    const young = this.#young.get(key);
    if (young !== undefined) return young;
    const old = this.#old.get(key);
    return old === undefined ? undefined : this.set(key, old);
  }

  set(key: string, value: T): T {
    if (this.#weight >= this.capacity)
      [this.#old, this.#young, this.#weight] = [this.#young, new Map<string, T>(), 0];
    this.#young.set(key, value);
    this.#weight += this.weigh(value);
    return value;
  }
}
