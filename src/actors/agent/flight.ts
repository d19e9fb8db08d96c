/** What stops one leaf, such as an empty account, is about to end the calls of the others at no cost. */
const GRACE_MS = 1500;

/** Gives a stopped call that is on its way a moment to end, so that it need not stand at its worst case. */
export class Flight {
  readonly #cut = new AbortController();
  readonly signal: AbortSignal = this.#cut.signal;
  isUnderWay = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly stop: AbortSignal) {
    stop.addEventListener('abort', this.#heed);
    this.#heed();
  }

  report(isUnderWay: boolean): void {
    this.isUnderWay = isUnderWay;
    this.#heed();
  }

  end(): void {
    clearTimeout(this.#timer);
    this.stop.removeEventListener('abort', this.#heed);
  }

  readonly #heed = (): void => {
    if (!this.stop.aborted) return;
    const cut = (): void => this.#cut.abort(this.stop.reason);
    if (this.isUnderWay) this.#timer ??= setTimeout(cut, GRACE_MS);
    else cut();
  };
}
