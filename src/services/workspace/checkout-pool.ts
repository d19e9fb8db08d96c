import { join } from 'node:path';

import type { Settings } from '../../domain/settings/schema.js';
import { declaresDependencies } from '../../domain/strategy/risk.js';
import type { Repository } from '../git/repository.js';
import type { Machine } from '../machine/machine.js';
import { runProgram } from '../machine/program.js';
import type { Shell } from '../shell/shell.js';
import { Checkout } from './checkout.js';
import { declared, installed, outermost, untracked, type Dependency } from './dependencies.js';
import { readOrigin, type Origin } from './origin.js';
import { remove } from './remove.js';
import { SetupFailed, type TakeOptions, type Workspace, type WorkspacePool } from './workspace.js';

const SETUP_TIMEOUT_SECONDS = 3600;
/** Left for the journal, for git and for what the commands build. */
const SPARE_DISK_BYTES = 512 * 2 ** 20;

export interface PoolParts {
  folder: string;
  repository: Repository;
  settings: Settings['workspace'];
  shell: Shell;
  machine: Machine;
}

/** Checkouts that are made when none is free, and moved to another commit for each new user. */
export class CheckoutPool implements WorkspacePool {
  readonly #free: Checkout[] = [];
  readonly #built = new Set<Checkout>();
  /** By the state of the manifests and lock files, or under '' those of the user's checkout. */
  readonly #dependencies = new Map<string, Promise<Dependency[]>>();
  readonly #states = new Map<string, Promise<string>>();
  #origin: Promise<Origin> | undefined;
  #checkoutBytes: number | undefined;
  #made = 0;

  constructor(private readonly parts: PoolParts) {}

  async take(commit: string, options: TakeOptions): Promise<Workspace> {
    const dependencies = await this.#dependenciesAt(commit, options);
    const checkout = await this.#checkoutAt(commit, dependencies, options.emptyCaches);
    return {
      path: checkout.path,
      env: checkout.env,
      capture: (what) => checkout.capture(what),
      reset: async (to, signal) => checkout.reset(to, await this.#dependenciesAt(to, { signal })),
      release: () => void this.#free.push(checkout),
    };
  }

  async room(): Promise<number> {
    if (this.#checkoutBytes === undefined) return Infinity;
    const freeBytes = await this.parts.machine.freeDiskBytes(this.parts.folder);
    const more = Math.floor((freeBytes - SPARE_DISK_BYTES) / this.#checkoutBytes);
    return this.#built.size + Math.max(0, more);
  }

  async #checkoutAt(
    commit: string,
    dependencies: readonly Dependency[],
    emptyCaches = false,
  ): Promise<Checkout> {
    const used = this.#free.pop();
    const checkout = used ?? (await this.#newCheckout());
    try {
      await checkout.reset(commit, dependencies, emptyCaches);
    } catch (error) {
      // Its last user may have wrecked it.
      this.#built.delete(checkout);
      await remove(checkout.folder);
      if (used) return this.#checkoutAt(commit, dependencies, emptyCaches);
      throw error;
    }
    this.#built.add(checkout);
    this.#checkoutBytes ??= await sizeOf(checkout);
    return checkout;
  }

  async #newCheckout(): Promise<Checkout> {
    const { folder, repository, settings } = this.parts;
    const origin = await (this.#origin ??= readOrigin(repository.git));
    return new Checkout(origin, join(folder, String(++this.#made)), settings.caches);
  }

  async #dependenciesAt(commit: string, { signal, skipSetup }: TakeOptions): Promise<Dependency[]> {
    const { repository, settings } = this.parts;
    const setup = skipSetup ? undefined : settings.setup;
    const state = setup ? await remember(this.#states, commit, () => this.#stateAt(commit)) : '';
    return remember(this.#dependencies, state, async () => {
      const own = await declared(repository.git, settings.dependencies);
      const rest = setup ? this.#build(setup, commit, own, signal) : installed(repository.git);
      return outermost([...own, ...(await rest)]);
    });
  }

  async #stateAt(commit: string): Promise<string> {
    const files = await this.parts.repository.files(commit);
    return JSON.stringify(files.filter(({ path }) => declaresDependencies(path)));
  }

  /** Runs `workspace.setup` in a checkout of its own, from which the others copy. */
  async #build(
    setup: string,
    commit: string,
    own: readonly Dependency[],
    signal: AbortSignal,
  ): Promise<Dependency[]> {
    const place = await this.#newCheckout();
    await place.reset(commit, outermost(own));
    const job = { place, files: [], signal, timeoutSeconds: SETUP_TIMEOUT_SECONDS };
    const run = await this.parts.shell.run(setup, job);
    if (run.exitCode === 0) return untracked(place.git);
    await remove(place.folder);
    throw new SetupFailed(run);
  }
}

/** Shares one piece of work between all who ask for it. A failure is not kept. */
function remember<T>(
  known: Map<string, Promise<T>>,
  key: string,
  work: () => Promise<T>,
): Promise<T> {
  const result = known.get(key) ?? work();
  known.set(key, result);
  result.catch(() => known.delete(key));
  return result;
}

async function sizeOf({ path, env }: Checkout): Promise<number> {
  const { text } = await runProgram('du', ['-sk', '.'], { cwd: path, env, okCodes: [0, 1] });
  return Math.max(1, parseInt(text, 10)) * 1024;
}
