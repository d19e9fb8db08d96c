import { useLayoutEffect, useState } from 'preact/hooks';

/** A value that the whole page shares. */
export class Cell<T> {
  readonly #listeners = new Set<(value: T) => void>();

  constructor(public value: T) {}

  set(value: T): void {
    this.value = value;
    for (const listener of this.#listeners) listener(value);
  }

  listen(listener: (value: T) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}

export function useCell<T>(cell: Cell<T>): T {
  const [, show] = useState(cell.value);
  useLayoutEffect(() => cell.listen(show), [cell]);
  return cell.value;
}
