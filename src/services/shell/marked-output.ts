const CODE_DIGITS = 3;

/** Passes on the output of one command, which ends at a marker and an exit code. */
export class MarkedOutput {
  /** What may be the start of the marker. */
  #held: Buffer = Buffer.alloc(0);

  constructor(
    private readonly marker: string,
    private readonly onOutput: (data: Buffer) => void,
  ) {}

  /** What makes `printf` write the end, given the exit code. */
  get format(): string {
    return `${this.marker}%0${CODE_DIGITS}d`;
  }

  /** Returns the exit code, once that has come. */
  add(data: Buffer): number | undefined {
    const all = Buffer.concat([this.#held, data]);
    const endAt = Math.max(0, all.length - this.marker.length - CODE_DIGITS);
    if (endAt > 0) this.onOutput(all.subarray(0, endAt));
    this.#held = all.subarray(endAt);
    const end = this.#held.toString('latin1');
    if (end.slice(0, -CODE_DIGITS) !== this.marker) return undefined;
    this.#held = Buffer.alloc(0);
    return Number(end.slice(-CODE_DIGITS));
  }

  /** For when no more will come. */
  flush(): void {
    if (this.#held.length > 0) this.onOutput(this.#held);
  }
}
