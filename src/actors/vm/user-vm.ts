import { createActor, fromPromise, waitFor, type Actor, type PromiseActorLogic } from 'xstate';

import { must } from '../../domain/collections.js';
import { deadlineOf } from '../../domain/deadline.js';
import { reasonOf } from '../../domain/problem.js';
import { VmUnavailable } from '../../domain/vm.js';
import { MAX_VM_FAILURES, vmMachine } from '../../machines/vm.js';
import type { Berth, Vms, VmSpec } from '../../services/vm/vms.js';

const LOOK_FOR_OTHERS_MS = 200;

export type Notice = (message: string) => void;

export interface Claim {
  berth: Berth;
  /** False once its VM is gone. */
  isLive(): boolean;
  /** Notes what has prepared it. It is then stopped, and so saved, as soon as nobody works in it. */
  notePrepared(preparation: string): void;
  release(): void;
}

const isSame = (a: VmSpec, b: VmSpec | undefined): boolean =>
  a.fingerprint === b?.fingerprint && a.network === b.network;

const idleMsOf = ({ settings }: VmSpec): number => settings.idle_minutes * 60_000;

/** One user's VM, brought to life. Plans that ask for the same share it, and others take turns. */
export class UserVm {
  readonly #actor: Actor<typeof vmMachine>;
  readonly #closing = new AbortController();
  /** Those who wait for it hear what happens meanwhile. */
  readonly #waiting = new Set<{ notice: Notice }>();
  #spec: VmSpec | undefined;
  #berth: Berth | undefined;
  #watch: NodeJS.Timeout | undefined;
  #abandoning = new AbortController();
  #isSaveDue = false;

  constructor(vms: Vms, isInWarmPool: () => boolean, tellProcess: Notice) {
    const step = (
      work: (berth: Berth, signal: AbortSignal) => Promise<void>,
    ): PromiseActorLogic<undefined, undefined> =>
      fromPromise(() => work(must(this.#berth), this.#closing.signal).then(() => undefined));
    const tell: Notice = (message) => {
      const listeners = new Set([...this.#waiting].map(({ notice }) => notice));
      for (const notice of listeners.size > 0 ? listeners : [tellProcess]) notice(message);
    };
    const logic = vmMachine.provide({
      actors: {
        occupy: fromPromise(async () => {
          this.#abandoning = new AbortController();
          const { signal, clear } = deadlineOf(this.#closing, this.#abandoning);
          this.#berth = await vms
            .occupy(must(this.#spec), signal, tell)
            .catch((error: unknown) => {
              if (!signal.aborted) throw error;
              return undefined;
            })
            .finally(clear);
          return this.#berth ? (this.#berth.canRestore ? 'snapshot' : 'cold') : 'abandoned';
        }),
        restore: step((berth, signal) => berth.restore(signal)),
        boot: step((berth, signal) => berth.boot(signal)),
        inject: step((berth) => berth.inject()),
        snapshot: step((berth) => berth.snapshot()),
        leave: fromPromise(() => this.#leave()),
      },
      actions: {
        watch: () => this.#startWatch(),
        tellUnrestored: (_, error) => {
          if (this.#closing.signal.aborted) return;
          tell(
            `The snapshot cannot be restored, so the VM boots from its disk. ${reasonOf(error).message}`,
          );
        },
        tellUnsaved: (_, error) =>
          tell(`No snapshot could be taken, so the one before stands. ${reasonOf(error).message}`),
      },
    });
    // No timer of the chart is a reason for the process to go on.
    const clock = {
      setTimeout: (fire: () => void, ms: number) => setTimeout(fire, ms).unref(),
      clearTimeout,
    };
    this.#actor = createActor(logic, { clock, input: { isInWarmPool } }).start();
  }

  get berth(): Berth | undefined {
    return this.#berth;
  }

  get isWarm(): boolean {
    return this.#actor.getSnapshot().matches({ running: 'warm' });
  }

  /** Starts it if need be, and waits while it serves another spec. */
  async claim(spec: VmSpec, signal: AbortSignal, notice: Notice): Promise<Claim> {
    const [actor, waiter, idleMs] = [this.#actor, { notice }, idleMsOf(spec)];
    const claim = { type: 'CLAIM', idleMs } as const;
    this.#waiting.add(waiter);
    try {
      for (let hasWaited = false; ;) {
        for (const one of [signal, this.#closing.signal]) one.throwIfAborted();
        const now = actor.getSnapshot();
        const { failure } = now.context;
        if (now.matches('broken')) {
          const message = `The VM has failed ${MAX_VM_FAILURES} times in a row, and is not tried for now. ${failure?.message}`;
          throw new VmUnavailable(message, must(failure).hint);
        }
        if (now.matches('stopped') && hasWaited && failure)
          throw new VmUnavailable(failure.message, failure.hint);
        if (now.can(claim) && isSame(spec, this.#spec)) break;
        hasWaited ||= now.matches('starting') && isSame(spec, this.#spec);
        if (now.matches('stopped')) this.start(spec);
        else if (now.can({ type: 'STOP' })) actor.send({ type: 'STOP' });
        else await waitFor(actor, (next) => next !== now, { signal });
      }
    } finally {
      this.#waiting.delete(waiter);
      // Nobody is to be asked for a space that nobody here wants any more.
      if (this.#waiting.size === 0) this.#abandoning.abort();
    }
    actor.send(claim);
    const berth = must(this.#berth);
    const isLive = (): boolean => berth === this.#berth && actor.getSnapshot().matches('running');
    return {
      berth,
      isLive,
      notePrepared: (preparation) => {
        berth.preparations.add(preparation);
        this.#isSaveDue ||= isLive();
      },
      release: () => {
        if (!isLive()) return;
        actor.send({ type: 'RELEASE' });
        if (this.#isSaveDue) this.stop();
      },
    };
  }

  /** It does nothing unless the VM is stopped. */
  start(spec: VmSpec): void {
    if (!this.#actor.getSnapshot().matches('stopped')) return;
    this.#spec = spec;
    this.#actor.send({ type: 'START', idleMs: idleMsOf(spec) });
  }

  /** It does nothing while the VM is claimed. */
  stop(): void {
    this.#actor.send({ type: 'STOP' });
  }

  /** Snapshots and stops it, once its claims are released. */
  async close(): Promise<void> {
    this.#closing.abort();
    for (
      let now;
      !(now = this.#actor.getSnapshot()).matches('stopped') && !now.matches('broken');
    ) {
      const before = now;
      if (now.can({ type: 'STOP' })) this.stop();
      else await waitFor(this.#actor, (next) => next !== before);
    }
    this.#actor.stop();
  }

  #startWatch(): void {
    const berth = must(this.#berth);
    void berth.ended.then((error) => {
      if (berth === this.#berth) this.#actor.send({ type: 'LOST', error });
    });
    this.#watch = setInterval(() => berth.isWanted && this.stop(), LOOK_FOR_OTHERS_MS).unref();
  }

  async #leave(): Promise<undefined> {
    const berth = this.#berth;
    this.#berth = undefined;
    this.#isSaveDue = false;
    clearInterval(this.#watch);
    await berth?.leave();
  }
}
