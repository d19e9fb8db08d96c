import { deadlineOf } from '../../domain/deadline.js';
import { reasonOf } from '../../domain/problem.js';
import { VmUnavailable } from '../../domain/vm.js';
import type { VmSettings } from '../../domain/settings/vm.js';
import type { VmOrder, Vms } from '../../services/vm/vms.js';
import { UserVm, type Claim, type Notice } from './user-vm.js';

/** The VMs that this process runs, one for each user. */
export class Fleet {
  /** The most recently used is last. */
  readonly #users = new Map<string, UserVm>();
  #warmPoolSize = 0;

  constructor(
    readonly vms: Vms,
    private readonly notice: Notice,
    /** Those of this machine's own config. The pool is every user's, so no plan can size it. */
    private readonly ownSettings: () => Promise<VmSettings>,
  ) {}

  /** It rejects with the cause if no VM can be had in time. */
  async claim(order: VmOrder, signal: AbortSignal, notice: Notice): Promise<Claim> {
    const spec = await this.vms.specOf(order);
    const { wait_seconds } = spec.settings;
    await this.#sizeWarmPool();
    const vm = this.#use(order.user);
    const patience = deadlineOf({ seconds: wait_seconds, signal });
    try {
      return await vm.claim(spec, patience.signal, notice);
    } catch (error) {
      if (signal.aborted || !patience.signal.aborted) throw error;
      throw new VmUnavailable(
        `The VM was not to be had within ${wait_seconds} s.`,
        'Another plan may be using it: see `agents vm list`. Resume later, or raise vm.wait_seconds.',
      );
    } finally {
      patience.clear();
    }
  }

  /** Starts the VMs of those who used theirs last, as far as the warm pool has room. Never rejects. */
  async warm(order: () => Promise<Omit<VmOrder, 'user'>>): Promise<void> {
    try {
      await this.#warm(await order());
    } catch (error) {
      this.notice(`No VM is kept ready. ${reasonOf(error).message}`);
    }
  }

  async #warm({ settings, network }: Omit<VmOrder, 'user'>): Promise<void> {
    await this.#sizeWarmPool();
    const recent = this.vms
      .list()
      .flatMap(({ user, state, snapshot }) =>
        snapshot && state === 'stopped' ? { user, ...snapshot } : [],
      )
      .sort((a, b) => b.taken_at.localeCompare(a.taken_at))
      .slice(0, this.#warmPoolSize);
    for (const { user } of recent.toReversed()) {
      await this.vms.specOf({ user, settings, network }).then(
        (spec) => this.#use(user).start(spec),
        (error: unknown) =>
          this.notice(`The VM of ${user} is not kept ready. ${reasonOf(error).message}`),
      );
    }
  }

  /** Has the running VM of a user delete its copies of these workspaces. */
  async forget(user: string, paths: Iterable<string>): Promise<void> {
    // One that is being stopped drops them anyway.
    await this.#users
      .get(user)
      ?.berth?.forget(paths)
      .catch(() => undefined);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#users.values()].map((vm) => vm.close()));
  }

  async #sizeWarmPool(): Promise<void> {
    this.#warmPoolSize = this.vms.warmPoolSize(await this.ownSettings());
  }

  #use(user: string): UserVm {
    const vm =
      this.#users.get(user) ?? new UserVm(this.vms, () => this.#isInWarmPool(user), this.notice);
    this.#users.delete(user);
    this.#users.set(user, vm);
    for (const [name, other] of this.#users)
      if (other.isWarm && !this.#isInWarmPool(name)) other.stop();
    return vm;
  }

  #isInWarmPool(user: string): boolean {
    return [...this.#users.keys()].toReversed().indexOf(user) < this.#warmPoolSize;
  }
}
