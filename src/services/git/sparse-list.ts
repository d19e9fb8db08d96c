const PAGE_SIZE = 128;

type Page<T> = readonly (T | undefined)[] | undefined;

/** Values at a few of many positions. It never changes, and shares its pages with those made from it. */
export class SparseList<T> {
  constructor(private readonly pages: readonly Page<T>[] = []) {}

  get isEmpty(): boolean {
    return this.pages.length === 0;
  }

  at(position: number): T | undefined {
    return this.pages[Math.floor(position / PAGE_SIZE)]?.[position % PAGE_SIZE];
  }

  with(values: Iterable<readonly [position: number, value: T]>): SparseList<T> {
    const pages = this.pages.slice();
    for (const [position, value] of values) {
      const number = Math.floor(position / PAGE_SIZE);
      const page = pages[number]?.slice() ?? new Array<T | undefined>(PAGE_SIZE);
      page[position % PAGE_SIZE] = value;
      pages[number] = page;
    }
    return new SparseList(pages);
  }

  /** The positions at which `other` does not have the same. */
  differences(other = new SparseList<T>()): number[] {
    const positions: number[] = [];
    for (let number = 0; number < Math.max(this.pages.length, other.pages.length); number++) {
      const [ours, theirs] = [this.pages[number], other.pages[number]];
      if (ours === theirs) continue;
      for (let at = 0; at < PAGE_SIZE; at++)
        if (ours?.[at] !== theirs?.[at]) positions.push(number * PAGE_SIZE + at);
    }
    return positions;
  }
}
