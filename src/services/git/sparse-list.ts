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

  /** Its values that `other` does not have at the same position. */
  beyond(other = new SparseList<T>()): [position: number, value: T][] {
    const values: [number, T][] = [];
    this.pages.forEach((page, number) => {
      const theirs = other.pages[number];
      if (page === theirs) return;
      page?.forEach((value, at) => {
        if (value !== undefined && value !== theirs?.[at])
          values.push([number * PAGE_SIZE + at, value]);
      });
    });
    return values;
  }
}
