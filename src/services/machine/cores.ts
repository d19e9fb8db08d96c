import pLimit from 'p-limit';

/** Keeps validations to one for each core, across all the plans of this process. */
export interface Cores {
  /** Waits for a core, and resolves to the function that frees it. */
  take(signal: AbortSignal): Promise<() => void>;
}

export function shareCores(count: number): Cores {
  const limit = pLimit(count);
  return {
    take: (signal) =>
      new Promise((resolve, reject) => {
        signal.throwIfAborted();
        const giveUp = (): void => reject(signal.reason as Error);
        signal.addEventListener('abort', giveUp);
        void limit(async () => {
          signal.removeEventListener('abort', giveUp);
          if (!signal.aborted) await new Promise<void>((free) => resolve(free));
        });
      }),
  };
}
