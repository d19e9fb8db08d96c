import type { Duplex } from 'node:stream';

import { FULL_DISK, MORE_SPACE, VmLost, VmUnavailable } from '../../domain/vm.js';
import { clip } from '../../domain/wording.js';

/**
 * A frame is its body's length, the id of its call, a letter, and the body. The body of a call is
 * a list of fields, each after its length. The guest sends `O` for output, and then `A` for the
 * answer or `F` for a failure. Its first frame answers call 0, which nobody makes.
 */
const HEADER_BYTES = 9;
const MAX_BODY_BYTES = 2 ** 20;
const MAX_FAILURE_CHARS = 300;
const TRIES = 3;

export type Field = Buffer | string | number;

export function pack(fields: readonly Field[]): Buffer {
  return Buffer.concat(
    fields.flatMap((field) => {
      const [length, bytes] = [
        Buffer.alloc(4),
        Buffer.isBuffer(field) ? field : Buffer.from(String(field)),
      ];
      length.writeUInt32BE(bytes.length);
      return [length, bytes];
    }),
  );
}

/** Text from a guest, fit for one line of a message. */
export function quoted(text: string): string {
  return clip(text.replace(/[\p{C}\s]+/gu, ' ').trim(), MAX_FAILURE_CHARS);
}

interface Pending {
  resolve(body: Buffer): void;
  reject(error: Error): void;
  onOutput?: (data: Buffer) => void;
}

/** Calls to a guest's agent. A guest that breaks the format, or stays silent, is given up. */
export class Channel {
  readonly #pending = new Map<number, Pending>();
  #input: Buffer = Buffer.alloc(0);
  #lastId = 0;
  #loss: VmLost | undefined;
  /** Resolves once a guest that has booted is listening. */
  readonly greeting = this.#expect(0);

  constructor(
    private readonly stream: Duplex,
    private readonly giveUp: (cause: string) => void,
    readonly timeoutMs: number,
  ) {
    this.greeting.catch(() => undefined);
    stream.on('data', (data: Buffer) => this.#take(data));
  }

  /** A call that is sent once, and may take any time. */
  open(
    kind: string,
    fields: readonly Field[],
    onOutput?: Pending['onOutput'],
  ): { id: number; answer: Promise<Buffer> } {
    const [id, body, header] = [++this.#lastId, pack(fields), Buffer.alloc(HEADER_BYTES)];
    if (this.#loss) return { id, answer: Promise.reject(this.#loss) };
    header.writeUInt32BE(body.length);
    header.writeUInt32BE(id, 4);
    header.write(kind, 8);
    this.stream.write(Buffer.concat([header, body]));
    return { id, answer: this.#expect(id, onOutput) };
  }

  /** A call that is safe to repeat. Calls are served in order, so only the last answer counts. */
  async call(kind: string, fields: readonly Field[] = []): Promise<Buffer> {
    for (let tries = 0; tries < TRIES; tries++) {
      let timer: NodeJS.Timeout | undefined;
      const silence = new Promise<null>((resolve) => {
        timer = setTimeout(resolve, this.timeoutMs, null);
      });
      const answer = await Promise.race([this.open(kind, fields).answer, silence]).finally(() =>
        clearTimeout(timer),
      );
      if (answer) return answer;
    }
    throw this.fail(`it did not answer for ${Math.round((TRIES * this.timeoutMs) / 1000)} s`);
  }

  /** Fails every call, now and later, and has the VM ended. */
  fail(cause: string): VmLost {
    const loss = this.close(new VmLost(cause));
    this.giveUp(cause);
    return loss;
  }

  close(loss: VmLost): VmLost {
    this.#loss ??= loss;
    for (const pending of this.#pending.values()) pending.reject(this.#loss);
    this.#pending.clear();
    return this.#loss;
  }

  #expect(id: number, onOutput?: Pending['onOutput']): Promise<Buffer> {
    return new Promise((resolve, reject) => this.#pending.set(id, { resolve, reject, onOutput }));
  }

  #take(data: Buffer): void {
    if (this.#loss) return;
    this.#input = Buffer.concat([this.#input, data]);
    while (this.#input.length >= HEADER_BYTES) {
      const input = this.#input;
      const [length, id, kind] = [
        input.readUInt32BE(),
        input.readUInt32BE(4),
        input.toString('latin1', 8, 9),
      ];
      const pending = this.#pending.get(id);
      if (!pending || length > MAX_BODY_BYTES || !'OAF'.includes(kind))
        return void this.fail('it sent what is no answer');
      if (input.length < HEADER_BYTES + length) return;
      const body = input.subarray(HEADER_BYTES, HEADER_BYTES + length);
      this.#input = input.subarray(HEADER_BYTES + length);
      if (kind === 'O') pending.onOutput?.(body);
      else this.#pending.delete(id);
      if (kind === 'A') pending.resolve(body);
      if (kind === 'F') pending.reject(failureOf(body.toString()));
    }
  }
}

function failureOf(said: string): VmUnavailable {
  return FULL_DISK.test(said)
    ? new VmUnavailable('The disk of the VM is full.', MORE_SPACE)
    : new VmUnavailable(`The VM failed: ${quoted(said)}.`, 'If it does so again: agents vm reset');
}
