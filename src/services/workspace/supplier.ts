import { NO_PATHS } from '../../domain/paths.js';
import type { Settings } from '../../domain/settings/schema.js';
import { declaresDependencies } from '../../domain/strategy/risk.js';
import type { TrackedFile } from '../git/listing.js';
import type { Repository } from '../git/repository.js';
import { fromRaw } from '../machine/raw-paths.js';
import type { Enclosure, Shell } from '../shell/shell.js';
import type { Checkout } from './checkout.js';
import {
  installed,
  outermost,
  untracked,
  usersOwn,
  type Dependency,
  type Supplies,
} from './dependencies.js';
import { remove } from './remove.js';
import { SetupFailed, type TakeOptions } from './workspace.js';

const SETUP_TIMEOUT_SECONDS = 3600;

export interface SupplierParts {
  repository: Repository;
  settings: Settings['workspace'];
  shell: Shell;
  setupEnclosure: Enclosure;
  supplied?: readonly Dependency[];
}

/** Finds the dependencies for a commit: the user's, or what `workspace.setup` builds for it. */
export class Supplier {
  /** By the state of the manifests and lock files. */
  readonly #supplies = new Map<string, Promise<Supplies>>();
  readonly #states = new Map<string, Promise<string>>();
  #latest: { commit: string; state: string } | undefined;

  constructor(
    private readonly parts: SupplierParts,
    private readonly newCheckout: () => Promise<Checkout>,
    private readonly shouldMount: (dependency: Dependency) => Promise<boolean>,
  ) {}

  async for(commit: string, { signal, forReading, suppliedAs }: TakeOptions): Promise<Supplies> {
    if (!forReading || suppliedAs) return this.#at(suppliedAs ?? commit, signal);
    return { copied: outermost(await installed(this.parts.repository.git)), mounted: [] };
  }

  async #at(commit: string, signal: AbortSignal): Promise<Supplies> {
    const { repository, settings, supplied } = this.parts;
    const { setup } = settings;
    const state = setup ? await remember(this.#states, commit, () => this.#stateAt(commit)) : '';
    return remember(this.#supplies, state, async () => {
      const own = supplied ?? (await usersOwn(repository.git, settings));
      const built = setup ? await this.#build(setup, commit, own, signal) : [];
      return this.#sort(outermost([...own, ...built]));
    });
  }

  /** Commits differ in a few files, so all are listed only where one of those may matter. */
  async #stateAt(commit: string): Promise<string> {
    const [{ repository }, latest] = [this.parts, this.#latest];
    const deltas = latest && (await repository.store.reader.diff(latest.commit, commit));
    const isSame = latest && !deltas?.some(({ path }) => declaresDependencies(fromRaw(path)));
    const state = isSame ? latest.state : stateOf(await repository.files(commit));
    this.#latest = { commit, state };
    return state;
  }

  /** Runs `workspace.setup` in a checkout of its own, which then supplies the others. */
  async #build(
    setup: string,
    commit: string,
    own: readonly Dependency[],
    signal: AbortSignal,
  ): Promise<Dependency[]> {
    const place = await this.newCheckout();
    await place.reset(commit, { copied: own, mounted: [] }).finally(() => place.close());
    const job = { paths: NO_PATHS, signal, timeoutSeconds: SETUP_TIMEOUT_SECONDS };
    const { path, env, launcher } = place;
    const enclosed = { path, env, launcher, enclosure: this.parts.setupEnclosure };
    const run = await this.parts.shell.run(setup, { ...job, place: enclosed });
    if (run.exitCode === 0) {
      return (await untracked(place.git)).map((found) => ({ ...found, isBuilt: true }));
    }
    await remove(place.folder);
    throw new SetupFailed(run);
  }

  async #sort(dependencies: readonly Dependency[]): Promise<Supplies> {
    const [copied, mounted]: [Dependency[], Dependency[]] = [[], []];
    for (const dependency of dependencies) {
      ((await this.shouldMount(dependency)) ? mounted : copied).push(dependency);
    }
    return { copied, mounted };
  }
}

function stateOf(files: readonly TrackedFile[]): string {
  return JSON.stringify(files.filter(({ path }) => declaresDependencies(path)));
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
