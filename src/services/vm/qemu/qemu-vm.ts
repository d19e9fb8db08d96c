import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';

import type { VmLost } from '../../../domain/vm.js';
import { Channel } from '../channel.js';
import { GuestAgent } from '../guest-agent.js';
import type { Blueprint, Vm } from '../provider.js';
import { Monitor } from './monitor.js';
import type { QemuProcess } from './qemu-process.js';

/** Software emulation on a busy machine is slow. */
const CALL_TIMEOUT_MS = 60_000;
const STEP_TIMEOUT_MS = 300_000;
const SOCKET = 'memory';

export class QemuVm extends GuestAgent implements Vm {
  readonly #monitor: Monitor;
  readonly ended: Promise<VmLost>;

  constructor(
    private readonly qemu: QemuProcess,
    private readonly blueprint: Pick<Blueprint, 'folder' | 'network'>,
  ) {
    super(new Channel(qemu.stream('agent'), (cause) => qemu.kill(cause), CALL_TIMEOUT_MS));
    this.#monitor = new Monitor(qemu.stream('monitor'));
    this.ended = qemu.ended.then((loss) => this.channel.close(loss));
  }

  boot(signal: AbortSignal): Promise<this> {
    return this.#start('its boot', this.channel.greeting, signal);
  }

  resume(memory: AsyncIterable<Buffer>, signal: AbortSignal): Promise<this> {
    const load = async (): Promise<void> => {
      const stream = this.qemu.stream('memory');
      // QEMU hangs up once it has what it needs. If that is too soon, its exit says why.
      for await (const data of memory) await new Promise((resolve) => stream.write(data, resolve));
      await this.#monitor.migrated();
      await this.#monitor.call('cont');
    };
    return this.#start('its restore', load(), signal);
  }

  async #start(what: string, ready: Promise<unknown>, signal: AbortSignal): Promise<this> {
    try {
      const awake = ready.then(() => this.wake(this.blueprint.network));
      await this.qemu.during(what, STEP_TIMEOUT_MS, awake, signal);
      return this;
    } catch (error) {
      await this.destroy();
      throw error;
    }
  }

  async snapshot(keep: (memory: AsyncIterable<Buffer>) => Promise<void>): Promise<void> {
    await this.settle();
    // The path of a socket may have only 107 bytes.
    const folder = openSync(this.blueprint.folder, 'r');
    const server = createServer().listen(`/proc/self/fd/${folder}/${SOCKET}`);
    const [monitor, { ended }] = [this.#monitor, this];
    let keeping: Promise<void> | undefined;
    async function* memoryFrom(socket: Socket): AsyncIterable<Buffer> {
      yield* socket;
      await Promise.race([monitor.migrated(), ended.then((loss) => Promise.reject(loss))]);
    }
    const save = async (): Promise<void> => {
      await once(server, 'listening');
      await monitor.call('stop');
      await monitor.call('migrate-set-parameters', { 'max-bandwidth': 2 ** 40 });
      const [[socket]] = await Promise.all([
        once(server, 'connection') as Promise<[Socket]>,
        monitor.call('migrate', { uri: `unix:${SOCKET}` }),
      ]);
      await (keeping = keep(memoryFrom(socket)).finally(() => socket.destroy()));
      await monitor.call('cont');
      await this.wake(this.blueprint.network);
    };
    await this.qemu.during('its snapshot', STEP_TIMEOUT_MS, save()).finally(async () => {
      server.close();
      closeSync(folder);
      // It writes to the space, which another process may hold once this has settled.
      await keeping?.catch(() => undefined);
    });
  }

  async destroy(): Promise<void> {
    this.qemu.kill('it was stopped');
    await this.ended;
  }
}
