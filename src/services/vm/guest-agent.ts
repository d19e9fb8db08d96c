import { randomBytes } from 'node:crypto';

import { VmUnavailable } from '../../domain/vm.js';
import { pack, type Channel, type Field } from './channel.js';
import { MAX_ENTRIES, MAX_LISTING_BYTES, parseListing } from './listing.js';
import {
  PART_BYTES,
  type Guest,
  type GuestCommand,
  type GuestEntry,
  type GuestRead,
  type GuestWrite,
} from './provider.js';

const BASE_VARIABLES = {
  PATH: '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin',
  HOME: '/root',
  USER: 'root',
  LANG: 'C.UTF-8',
  DEBIAN_FRONTEND: 'noninteractive',
};
/** What a file costs a batch, besides its bytes. */
const OVERHEAD_BYTES = 1024;
const LIST_TIMEOUT_MS = 600_000;

const bytesOf = (path: string): Buffer => Buffer.from(path, 'latin1');

/** The host's side of `guest/agent.pl`, for any provider. */
export class GuestAgent implements Guest {
  constructor(protected readonly channel: Channel) {}

  /** Sets the clock and the routes, and keeps two restores of one snapshot from drawing the same numbers. */
  async wake(hasNetwork = false): Promise<void> {
    const nowMs = Date.now();
    await this.channel.call('T', [
      Math.floor(nowMs / 1000),
      (nowMs % 1000) * 1000,
      randomBytes(64),
      Number(hasNetwork),
    ]);
  }

  protected async settle(): Promise<void> {
    await this.channel.call('S');
  }

  execute(command: GuestCommand): Promise<number | null> {
    const { script, folder = '/', binds = [] } = command;
    const variables = Object.entries({ ...BASE_VARIABLES, ...command.variables });
    return this.#job('X', [script, folder, pack(binds.flat()), pack(variables.flat())], command);
  }

  /** Has the guest start a process, and resolves to its exit code. */
  async #job(
    job: string,
    fields: readonly Field[],
    { signal, onOutput }: Pick<GuestCommand, 'signal' | 'onOutput'>,
  ): Promise<number | null> {
    if (signal?.aborted) return null;
    const { channel } = this;
    const { id, answer } = channel.open(job, fields, onOutput);
    // A command may rightly be silent, so the agent is asked whether it is still there.
    const ask = (kind: string): void => void channel.call(kind, [id]).catch(() => undefined);
    const pulse = setInterval(ask, channel.timeoutMs, 'P');
    let deadline: NodeJS.Timeout | undefined;
    const stop = (): void => {
      ask('K');
      deadline = setTimeout(() => channel.fail('a command would not stop'), channel.timeoutMs);
    };
    signal?.addEventListener('abort', stop);
    try {
      const code = (await answer).toString();
      if (!/^\d{1,3}$/.test(code)) throw channel.fail('it sent what is no exit code');
      return signal?.aborted ? null : Number(code);
    } finally {
      signal?.removeEventListener('abort', stop);
      clearInterval(pulse);
      clearTimeout(deadline);
    }
  }

  async *read(parts: Iterable<GuestRead>): AsyncIterable<Buffer> {
    for (const batch of batches(parts, ({ length }) => length)) {
      const fields = batch.flatMap(({ path, offset, length }) => [bytesOf(path), offset, length]);
      let rest = await this.channel.call('R', fields);
      for (const { length: most } of batch) {
        const length = rest.length >= 4 ? rest.readUInt32BE() : Infinity;
        if (length > Math.min(most, rest.length - 4))
          throw this.channel.fail('it sent what was not asked for');
        yield rest.subarray(4, 4 + length);
        rest = rest.subarray(4 + length);
      }
    }
  }

  async write(writes: Iterable<GuestWrite>): Promise<void> {
    const fieldsOf = (write: GuestWrite): Field[] => {
      const { kind, path, mode = 0o700, modifiedSeconds = 0, offset = 0, data = '' } = write;
      return [kind, bytesOf(path), mode, modifiedSeconds, offset, data];
    };
    for (const batch of batches(writes, ({ data }) => data?.length ?? 0))
      await this.channel.call('W', batch.flatMap(fieldsOf));
  }

  async list(folder: string): Promise<GuestEntry[]> {
    const [chunks, overflow] = [[] as Buffer[], new AbortController()];
    const timer = setTimeout(() => overflow.abort(), LIST_TIMEOUT_MS);
    let bytes = 0;
    const onOutput = (data: Buffer): void => {
      // A part costs memory even if it is empty.
      if ((bytes += data.length + OVERHEAD_BYTES) > MAX_LISTING_BYTES) overflow.abort();
      else chunks.push(Buffer.from(data));
    };
    const code = await this.#job('L', [folder], { signal: overflow.signal, onOutput }).finally(() =>
      clearTimeout(timer),
    );
    const entries = code === 0 ? parseListing(Buffer.concat(chunks)) : null;
    if (entries) return entries;
    throw new VmUnavailable(
      'The VM gave no usable list of the workspace.',
      `A workspace may have ${MAX_ENTRIES} files. If it has fewer, the VM is broken: agents vm reset`,
    );
  }
}

/** Many small files share a call, since each call costs more than their bytes do. */
function* batches<Item>(items: Iterable<Item>, bytesIn: (item: Item) => number): Iterable<Item[]> {
  let [batch, bytes] = [[] as Item[], 0];
  for (const item of items) {
    batch.push(item);
    if ((bytes += bytesIn(item) + OVERHEAD_BYTES) < PART_BYTES) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}
