import { userOf } from '../../domain/access/caller.js';
import { demandForVm } from '../../domain/gate/tier.js';
import { Problem, reasonOf } from '../../domain/problem.js';
import { notesOnGuest, type GuestCircumstances } from '../../domain/vm.js';
import { namePattern } from '../../domain/settings/sandbox.js';
import type { Leaf } from '../../domain/work.js';
import type { Enclosure, Entry } from '../../services/shell/shell.js';
import type { Original, VmOrder } from '../../services/vm/vms.js';
import type { Tenant } from '../tenant.js';
import { VmSeat } from './vm-seat.js';

/** The others describe this machine, and not the guest. */
const PORTABLE = [
  'TZ',
  'CI',
  'NO_COLOR',
  'SOURCE_DATE_EPOCH',
  'NODE_ENV',
  'GIT_AUTHOR_*',
  'GIT_COMMITTER_*',
];
/** What a shell does that knows nothing of `Entry.carry`. */
const NOWHERE = ['sh', '-c', 'echo "This command may run only in the VM." >&2; exit 126'];

/** What a plan runs first, and which may install things outside the workspace. */
type Preparation = 'workspace.setup' | 'steps.before';

/** What one plan has in its user's VM on this machine. */
export class PlanVm {
  readonly #seats = new Map<string, VmSeat>();
  readonly #visited = new Set<string>();
  /** Those that later commands may count on. */
  readonly #expected = new Set<Preparation>();
  readonly #told = new Set<string>();
  #isDegraded = false;

  constructor(private readonly plan: Tenant) {}

  seatOf(original: Original): VmSeat {
    const seat =
      this.#seats.get(original.path) ??
      new VmSeat(this.plan.services.vm.fleet, () => this.#order, original, this.#notice);
    this.#seats.set(original.path, seat);
    this.#visited.add(original.path);
    return seat;
  }

  snapshotOf({ path }: Original): string | undefined {
    return this.#seats.get(path)?.snapshotId;
  }

  release({ path }: Pick<Original, 'path'>): void {
    this.#seats.get(path)?.release();
    this.#seats.delete(path);
  }

  /** The way into the VM for one command. Without `original` it is `workspace.setup`, with a claim of its own. */
  enter(
    { path, env, readable, writable }: Parameters<Enclosure>[0],
    original?: Original,
    leaf?: Pick<Leaf, 'step'>,
  ): Entry {
    const seat = this.seatOf(original ?? { path, view: path });
    const { config } = this.plan.record.status;
    const { sandbox, steps } = config.settings;
    const prepares = original ? leaf?.step === 'before' && 'steps.before' : 'workspace.setup';
    // The step may have run in another process, before a resume.
    if (leaf && !prepares && steps.before !== undefined && demandForVm(config))
      this.#expected.add('steps.before');
    let lacks: string[] = [];
    const isPassed = namePattern([...PORTABLE, ...sandbox.env]);
    const passed = Object.fromEntries(Object.entries(env).filter(([name]) => isPassed.test(name)));
    const seen: GuestCircumstances = { exitCode: null, hasNetwork: sandbox.network, packages: [] };
    return {
      words: NOWHERE,
      env: {},
      prelude: '',
      explain: (_, output) => [...lacks, ...notesOnGuest(output, seen)],
      leave: () => Promise.resolve(original ? undefined : this.release({ path })),
      carry: async (script, { variables: own, signal, timeoutSeconds }, onOutput) => {
        const all = Object.entries({ ...passed, ...own });
        const variables = Object.fromEntries(
          all.filter((one): one is [string, string] => one[1] !== undefined),
        );
        const command = { script, variables, readable, writable, signal, onOutput };
        seen.exitCode = await seat.run(command, timeoutSeconds);
        seen.packages = seat.packages;
        if (!prepares) lacks = this.#tellLacks(seat);
        else if (seen.exitCode === 0) {
          this.#expected.add(prepares);
          seat.notePrepared(this.#nameOf(prepares));
        }
        return seen.exitCode;
      },
    };
  }

  /** For a file tool, which is safe without the VM, and so does without if none can be had. */
  async catchUp(original: Original, signal: AbortSignal): Promise<void> {
    if (this.#isDegraded) return;
    try {
      await this.seatOf(original).catchUp(signal);
    } catch (error) {
      if (signal.aborted || !(error instanceof Problem)) throw error;
      this.#degrade(reasonOf(error).message);
    }
  }

  async close(): Promise<void> {
    for (const path of this.#seats.keys()) this.release({ path });
    if (this.#visited.size > 0)
      await (await this.plan.services.vm.fleet()).forget(this.#order.user, this.#visited);
  }

  #nameOf(preparation: Preparation): string {
    return `${this.plan.record.id} ${preparation}`;
  }

  /** What the VM lacks of the plan's preparations. The plan hears of each once. */
  #tellLacks(seat: VmSeat): string[] {
    const lacks = [...this.#expected]
      .filter((one) => seat.lacks(this.#nameOf(one)))
      .map(
        (one) =>
          `This VM is not the one that ${one} ran in, and lacks what that installed outside the workspace. Start a new plan, or put it in the image.`,
      );
    for (const lack of lacks) {
      if (!this.#told.has(lack)) this.#notice(lack);
      this.#told.add(lack);
    }
    return lacks;
  }

  #degrade(cause: string): void {
    if (!this.#isDegraded)
      this.#notice(`File tools run in-process, and commands still need the VM. ${cause}`);
    this.#isDegraded = true;
  }

  readonly #notice = (message: string): void => this.plan.notice(message);

  get #order(): VmOrder {
    const { record } = this.plan;
    const { vm: settings, sandbox } = record.status.config.settings;
    return { user: userOf(record), settings, network: sandbox.network };
  }
}
