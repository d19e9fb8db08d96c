export const KEPT_BYTES_AT_EACH_END = 128 * 1024;

/** Collects output in constant memory, by keeping its start and its end. */
export class BoundedOutput {
  readonly #start: Buffer[] = [];
  readonly #end: Buffer[] = [];
  #endBytes = 0;
  #totalBytes = 0;

  add(data: Buffer): void {
    const room = Math.max(0, KEPT_BYTES_AT_EACH_END - this.#totalBytes);
    this.#totalBytes += data.length;
    if (room > 0) this.#start.push(data.subarray(0, room));
    if (room >= data.length) return;
    this.#end.push(data.subarray(room));
    this.#endBytes += data.length - room;
    if (this.#endBytes > 2 * KEPT_BYTES_AT_EACH_END) {
      this.#end.splice(0, Infinity, this.#keptEnd());
      this.#endBytes = KEPT_BYTES_AT_EACH_END;
    }
  }

  toString(): string {
    const droppedBytes = this.#totalBytes - 2 * KEPT_BYTES_AT_EACH_END;
    const gap = Buffer.from(droppedBytes > 0 ? `\n[${droppedBytes} bytes left out]\n` : '');
    return Buffer.concat([...this.#start, gap, this.#keptEnd()]).toString();
  }

  #keptEnd(): Buffer {
    return Buffer.concat(this.#end).subarray(-KEPT_BYTES_AT_EACH_END);
  }
}
