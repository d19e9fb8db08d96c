/** Narrows a value whose absence would be a bug, such as a leaf that the record has listed. */
export function must<T>(value: T | null | undefined, what = 'value'): T {
  if (value === null || value === undefined) throw new Error(`Missing ${what}`);
  return value;
}

/** The same for a member of a union, where another kind would be a bug. */
export function narrow<Whole extends { kind: string }, Kind extends Whole['kind']>(
  value: Whole,
  ...kinds: Kind[]
): Extract<Whole, { kind: Kind }> {
  return must(
    kinds.includes(value.kind as Kind) ? (value as Extract<Whole, { kind: Kind }>) : null,
    kinds.join(' or '),
  );
}

export function pushTo<K, V>(lists: Map<K, V[]>, key: K, value: V): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}

/** Returns whether the set lacked it. */
export function addNew<T>(set: Set<T>, item: T): boolean {
  return set.size < set.add(item).size;
}

export function groupBy<K, V>(items: Iterable<V>, keyOf: (item: V) => K): Map<K, V[]> {
  const groups = new Map<K, V[]>();
  for (const item of items) pushTo(groups, keyOf(item), item);
  return groups;
}

export function chunk<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

export function sum<T>(items: Iterable<T>, amountOf: (item: T) => number): number {
  let total = 0;
  for (const item of items) total += amountOf(item);
  return total;
}

export function unique<T>(items: Iterable<T>): T[] {
  return [...new Set(items)];
}

export function halves<T>(items: readonly T[]): [T[], T[]] {
  const middle = Math.floor(items.length / 2);
  return [items.slice(0, middle), items.slice(middle)];
}

/** It reads no further than it has to. */
export function first<T>(items: Iterable<T>, most: number): T[] {
  const taken: T[] = [];
  for (const item of items) if (taken.push(item) === most) break;
  return taken;
}
