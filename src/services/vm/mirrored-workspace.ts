import { writeFileSync } from 'node:fs';
import { posix } from 'node:path';

import { toRaw } from '../machine/raw-paths.js';
import { TAKE_CREDENTIALS } from './credentials.js';
import { HostTree } from './host-tree.js';
import { Mirror } from './mirror.js';
import { PART_BYTES, type Guest } from './provider.js';
import type { GuestWorkspace, Original } from './vms.js';

/** One slot's workspace in one guest. It outlasts a claim, so the next leaf sends only what differs. */
export class MirroredWorkspace {
  readonly #own: Mirror;
  /** The folders beside it that commands may read. */
  readonly #lent = new Map<string, Mirror>();

  constructor(
    private readonly guest: Guest,
    private readonly maxBytes: number,
  ) {
    this.#own = new Mirror(guest, maxBytes);
  }

  /** Holds the files that a command may write besides the workspace. */
  get #tray(): string {
    return `${this.#own.folder}-tray`;
  }

  of(original: Original): GuestWorkspace {
    const [{ guest }, { path }, own] = [this, original, this.#own];
    // An overlay's view changes when it is mounted anew.
    const tree = (): HostTree => new HostTree(original.view);
    const inTray = (file: string): string => toRaw(`${this.#tray}/${posix.basename(file)}`);
    return {
      send: (signal) => own.send(tree(), signal),
      execute: async ({ script, readable, writable, ...command }) => {
        const binds: [string, string][] = [[own.folder, path]];
        for (const folder of readable) binds.push([await this.#lend(folder), folder]);
        for (const file of writable) {
          await guest.write([
            { kind: 'folder', path: this.#tray },
            { kind: 'file', path: inTray(file) },
          ]);
          binds.push([this.#tray, posix.dirname(file)]);
        }
        return guest.execute({
          ...command,
          script: `${TAKE_CREDENTIALS} ${script}`,
          folder: path,
          binds,
        });
      },
      async fetch(writable, signal) {
        await own.fetch(tree(), signal);
        for (const file of writable)
          for await (const data of guest.read([
            { path: inTray(file), offset: 0, length: PART_BYTES },
          ]))
            writeFileSync(file, data);
      },
    };
  }

  async remove(): Promise<void> {
    for (const mirror of [this.#own, ...this.#lent.values()]) await mirror.remove();
  }

  /** Resolves to where the guest has it. */
  async #lend(folder: string): Promise<string> {
    const mirror = this.#lent.get(folder) ?? new Mirror(this.guest, this.maxBytes);
    this.#lent.set(folder, mirror);
    // Nothing comes back from it, so what an earlier command did to it is not known.
    await mirror.remove();
    await mirror.send(new HostTree(folder));
    return mirror.folder;
  }
}
