import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';

import { z } from 'zod';

import { VmLost } from '../../../domain/vm.js';
import { quoted } from '../channel.js';

const POLL_MS = 2;

const replySchema = z.object({
  id: z.int(),
  return: z.looseObject({ status: z.string().optional() }).optional(),
  error: z.object({ desc: z.string() }).optional(),
});
type Reply = z.infer<typeof replySchema>;

/** The QEMU Machine Protocol. A call to a QEMU that has ended never settles. */
export class Monitor {
  readonly #pending = new Map<number, (reply: Reply) => void>();
  #lastId = 0;

  constructor(private readonly stream: Duplex) {
    createInterface({ input: stream })
      .on('error', () => undefined)
      .on('line', (line) => {
        // The greeting and events have no id.
        const { data: reply } = replySchema.safeParse(jsonIn(line));
        if (!reply) return;
        this.#pending.get(reply.id)?.(reply);
        this.#pending.delete(reply.id);
      });
    stream.write('{"execute":"qmp_capabilities"}\n');
  }

  async call(execute: string, args: object = {}): Promise<Reply['return']> {
    const id = ++this.#lastId;
    this.stream.write(`${JSON.stringify({ execute, arguments: args, id })}\n`);
    const reply = await new Promise<Reply>((resolve) => this.#pending.set(id, resolve));
    if (reply.error) throw new VmLost(`QEMU refused ${execute} (${quoted(reply.error.desc)})`);
    return reply.return;
  }

  /** Waits until memory has gone out, or has come in. */
  async migrated(): Promise<void> {
    for (;;) {
      const status = (await this.call('query-migrate'))?.status;
      if (status === 'completed') return;
      if (status === 'failed') throw new VmLost('its memory could not be moved');
      await sleep(POLL_MS);
    }
  }
}

/** The last line of a QEMU that was killed may be cut short. */
function jsonIn(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return null;
  }
}
