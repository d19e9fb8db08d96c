/** How long someone will wait. */
export interface Wait {
  seconds?: number;
  signal?: AbortSignal;
}

/**
 * A signal that aborts when any of these has run out. On Node 20, `AbortSignal.any` leaks with a
 * long-lived source and loses a time-out to the garbage collector.
 */
export function deadlineOf(...limits: Wait[]): { signal: AbortSignal; clear: () => void } {
  const over = new AbortController();
  const clear = (): void => {
    over.abort();
    for (const timer of timers) clearTimeout(timer);
    for (const { signal } of limits) signal?.removeEventListener('abort', clear);
  };
  const timers = limits.map(({ seconds }) =>
    seconds === undefined ? undefined : setTimeout(clear, seconds * 1000),
  );
  for (const { signal } of limits) signal?.addEventListener('abort', clear);
  if (limits.some(({ signal }) => signal?.aborted)) clear();
  return { signal: over.signal, clear };
}
