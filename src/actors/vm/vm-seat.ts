import pLimit from 'p-limit';

import { deadlineOf } from '../../domain/deadline.js';
import { VmLost } from '../../domain/vm.js';
import type { WorkspaceCommand, Original, VmOrder } from '../../services/vm/vms.js';
import type { Fleet } from './fleet.js';
import type { Claim, Notice } from './user-vm.js';

const RETRIED = 'The command is run again, from the last snapshot.';

/** A workspace's place in its user's VM. The first call claims the VM, and the claim lasts until `release`. */
export class VmSeat {
  readonly #inTurn = pLimit(1);
  #claim: Claim | undefined;

  constructor(
    private readonly fleet: () => Promise<Fleet>,
    private readonly order: () => VmOrder,
    private readonly original: Original,
    private readonly notice: Notice,
  ) {}

  /** The snapshot that the VM goes on from, if one is claimed. */
  get snapshotId(): string | undefined {
    return this.#claim?.berth.snapshotId ?? undefined;
  }

  /** Those of the image that the claimed VM runs. */
  get packages(): readonly string[] {
    return this.#claim?.berth.packages ?? [];
  }

  notePrepared(preparation: string): void {
    this.#claim?.notePrepared(preparation);
  }

  lacks(preparation: string): boolean {
    return this.#claim?.berth.preparations.has(preparation) === false;
  }

  /** Claims the VM, and gives it what the host has written. */
  async catchUp(signal: AbortSignal): Promise<void> {
    await this.#inTurn(async () =>
      (await this.#claimed(signal)).berth.workspace(this.original).send(signal),
    );
  }

  /** Resolves to the exit code, or to null if it was stopped. `timeoutSeconds` is for the command alone. */
  run(
    command: WorkspaceCommand & { signal: AbortSignal },
    timeoutSeconds?: number,
  ): Promise<number | null> {
    return this.#inTurn(async () => {
      try {
        return await this.#run(command, timeoutSeconds, true);
      } catch (error) {
        if (command.signal.aborted) return null;
        throw error;
      }
    });
  }

  release(): void {
    this.#claim?.release();
    this.#claim = undefined;
  }

  async #run(
    command: WorkspaceCommand & { signal: AbortSignal },
    timeoutSeconds: number | undefined,
    mayRetry: boolean,
  ): Promise<number | null> {
    const { signal } = command;
    const claim = await this.#claimed(signal);
    const workspace = claim.berth.workspace(this.original);
    let [isRepeatable, exitCode]: [boolean, number | null] = [mayRetry, null];
    try {
      await workspace.send(signal);
      // Without the network, nothing that a command did outlasts its VM.
      isRepeatable &&= !this.order().network;
      const deadline = deadlineOf({ seconds: timeoutSeconds, signal });
      exitCode = await workspace
        .execute({ ...command, signal: deadline.signal })
        .finally(deadline.clear);
    } catch (error) {
      if (!(isRepeatable && error instanceof VmLost)) throw error;
      await claim.berth.ended;
      this.notice(`${error.message} ${RETRIED}`);
      command.onOutput(Buffer.from(`\n[${error.message} ${RETRIED}]\n`));
      return this.#run(command, timeoutSeconds, false);
    }
    await workspace.fetch(command.writable, signal);
    return exitCode;
  }

  async #claimed(signal: AbortSignal): Promise<Claim> {
    if (this.#claim?.isLive()) return this.#claim;
    return (this.#claim = await (await this.fleet()).claim(this.order(), signal, this.notice));
  }
}
