import { userOf } from '../../domain/access/caller.js';
import { judgeOf } from '../../domain/prevention/invariants.js';
import { credentialsIn, credentialsInFile, redactor } from '../../domain/secrets.js';
import { namePattern } from '../../domain/settings/sandbox.js';
import type { Settings } from '../../domain/settings/schema.js';
import { hasAgents } from '../../domain/settings/workers.js';
import { withAllWorkers } from '../../domain/turns.js';
import type { Repository } from '../../services/git/repository.js';
import type { Services } from '../services.js';
import type { Tenant } from '../tenant.js';

export type Redact = (text: string) => string;
type Secret = [name: string, value: string];

/**
 * Keeps keys from the models of a plan, and from the code that they write. A plan of commands has
 * neither, but a node keeps its keys from every plan.
 */
export class Secrets {
  #redact: Promise<Redact> | undefined;

  constructor(private readonly plan: Tenant) {}

  /** The sandbox withholds these too, but there may be none. */
  withheldFrom(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
    if (!this.#areAtRisk) return env;
    const isPassedOn = namePattern(this.#settings.sandbox.env);
    const variables = credentialsOf(this.plan.services, this.#settings);
    const withheld = new Set(variables.filter((name) => !isPassedOn.test(name)));
    return Object.fromEntries(Object.entries(env).filter(([name]) => !withheld.has(name)));
  }

  redactor(): Promise<Redact> {
    return this.#areAtRisk ? (this.#redact ??= this.#read()) : Promise.resolve((text) => text);
  }

  /** Their names and values, at risk or not. A repository that cannot be read gives none away. */
  async known(): Promise<Secret[]> {
    const { services } = this.plan;
    const filed = this.plan.repository().then((repository) => inFiles(services, repository));
    return [
      ...inEnvironment(services, this.#settings),
      ...(await filed.catch(() => [])),
      ...(await this.#inVm()),
    ];
  }

  get #settings(): Settings {
    const { status, tree } = this.plan.record;
    return withAllWorkers(status.config.settings, tree);
  }

  get #areAtRisk(): boolean {
    return (
      this.plan.isGuest ||
      Object.keys(this.#settings.vm.credentials).length > 0 ||
      hasAgents(this.#settings.workers) ||
      (this.#settings.strategy.model ?? judgeOf(this.#settings)) !== undefined
    );
  }

  async #read(): Promise<Redact> {
    const [{ services }, repository] = [this.plan, await this.plan.repository()];
    return redactorFor(services, repository, this.#settings, await this.#inVm());
  }

  /** If one of them cannot be read, no VM starts, and so none of them can be printed. */
  async #inVm(): Promise<Secret[]> {
    const { services, record } = this.plan;
    if (!services.vm.hasImage()) return [];
    const { vms } = await services.vm.fleet();
    return (await vms.credentialsOf(userOf(record)).catch(() => null))?.secrets ?? [];
  }
}

function credentialsOf({ outside }: Services, { models, mcp }: Settings): string[] {
  return credentialsIn(outside.env, [
    ...Object.values(models).flatMap(({ api_key_env }) => api_key_env ?? []),
    ...Object.values(mcp.servers).flatMap(({ token_env }) => token_env ?? []),
  ]);
}

function inEnvironment(services: Services, settings: Settings): Secret[] {
  return valuesOf(services.outside.env, credentialsOf(services, settings));
}

async function inFiles(services: Services, repository: Repository): Promise<Secret[]> {
  const tracked = (await repository.tip('HEAD')) ? await repository.paths('HEAD') : [];
  const files = await services.readEnvFiles(repository.root, tracked);
  return files.flatMap((variables) => valuesOf(variables, credentialsInFile(variables)));
}

function valuesOf(variables: NodeJS.ProcessEnv, names: string[]): Secret[] {
  return names.map((name) => [name, variables[name] ?? '']);
}

/** Withholds the credentials of the environment and of the repository's `.env` files. */
export async function redactorFor(
  services: Services,
  repository: Repository,
  settings: Settings,
  others: readonly Secret[] = [],
): Promise<Redact> {
  return redactor([
    ...inEnvironment(services, settings),
    ...(await inFiles(services, repository)),
    ...others,
  ]);
}
