import type { Surroundings } from '../domain/gate/lookout.js';
import { demandForVm } from '../domain/gate/tier.js';
import type { PlanExcerpt } from '../domain/records/excerpt.js';
import { writeCheck, type WriteCheck } from '../domain/scope.js';
import type { Settings } from '../domain/settings/schema.js';
import type { Failure, Leaf } from '../domain/work.js';
import type { Repository } from '../services/git/repository.js';
import type { Enclosure } from '../services/shell/shell.js';
import type { PoolOptions, WorkspacePool } from '../services/workspace/workspace.js';
import { Kit } from './agent/kit.js';
import { Secrets } from './agent/secrets.js';
import { Groundwork } from './effects/groundwork.js';
import { planEnclosure } from './plan-enclosure.js';
import type { Tenant } from './tenant.js';
import type { PlanVm } from './vm/plan-vm.js';

/** What all the work of one plan shares on one machine. Each part is opened on first use. */
export class Premises {
  readonly enclosure: Enclosure;
  readonly kit: Kit;
  readonly secrets: Secrets;
  readonly groundwork: Groundwork;
  readonly #tenant: Tenant;
  #writeCheck: { settings: Settings; check: WriteCheck } | undefined;
  #repository: Promise<Repository> | undefined;
  #pool: Promise<WorkspacePool> | undefined;
  #vm: PlanVm | undefined;

  constructor(
    tenant: Tenant,
    private readonly lot: Pick<PoolOptions, 'planId' | 'fence' | 'supplied'>,
  ) {
    // A plan can be cancelled even when its repository is gone.
    this.#tenant = { ...tenant, repository: () => (this.#repository ??= tenant.repository()) };
    this.enclosure = planEnclosure(this.#tenant);
    this.kit = new Kit(this.#tenant);
    this.secrets = new Secrets(this.#tenant);
    this.groundwork = new Groundwork(this.#tenant);
  }

  get record(): PlanExcerpt {
    return this.#tenant.record;
  }

  get #settings(): Settings {
    return this.record.status.config.settings;
  }

  /** All of its commands have to run in a VM. */
  get demandsVm(): boolean {
    return demandForVm(this.record.status.config) !== null;
  }

  /** Undefined until a command has needed it. */
  get vm(): PlanVm | undefined {
    return this.#vm;
  }

  async openVm(): Promise<PlanVm> {
    const { PlanVm } = await import('./vm/plan-vm.js');
    return (this.#vm ??= new PlanVm(this.#tenant));
  }

  repository(): Promise<Repository> {
    return this.#tenant.repository();
  }

  async surroundings(): Promise<Surroundings> {
    const { services } = this.#tenant;
    const [{ root }, sandbox] = await Promise.all([
      this.repository(),
      services.sandbox.status(this.#settings.sandbox),
    ]);
    return { root, ...services.whereabouts, sandbox, hasImage: services.vm.hasImage() };
  }

  /** Judges paths against a leaf's write scope, which the strategist may have widened since the start. */
  checkWrites(leaf: Leaf, written: readonly string[]): Failure | null {
    const settings = this.#settings;
    if (this.#writeCheck?.settings !== settings)
      this.#writeCheck = { settings, check: writeCheck(settings.scope) };
    return this.#writeCheck.check(leaf, written);
  }

  pool(): Promise<WorkspacePool> {
    const setupEnclosure: Enclosure = async (visit) =>
      this.demandsVm
        ? (await this.openVm()).enter(visit)
        : this.enclosure({ ...visit, network: true });
    return (this.#pool ??= this.repository().then((repository) =>
      this.#tenant.services.workspaces.open(repository, {
        ...this.lot,
        setupEnclosure,
        settings: this.#settings.workspace,
      }),
    ));
  }

  /** Leaves no process and no workspace behind, also none of an earlier host. */
  async close(): Promise<void> {
    await this.kit.close();
    await this.#vm?.close();
    await (await this.#pool?.catch(() => undefined))?.close();
    await (await this.#repository?.catch(() => undefined))?.close();
    await this.#tenant.services.workspaces.sweep(this.lot.planId, this.lot.fence);
  }
}
