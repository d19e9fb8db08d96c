import { judgeOf } from '../../domain/prevention/invariants.js';
import { credentialsIn, credentialsInFile, redactor } from '../../domain/secrets.js';
import { namePattern } from '../../domain/settings/sandbox.js';
import type { Settings } from '../../domain/settings/schema.js';
import { hasAgents } from '../../domain/settings/workers.js';
import { withAllWorkers } from '../../domain/turns.js';
import type { Tenant } from '../tenant.js';

export type Redact = (text: string) => string;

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
    const withheld = new Set(this.#variables.filter((name) => !isPassedOn.test(name)));
    return Object.fromEntries(Object.entries(env).filter(([name]) => !withheld.has(name)));
  }

  redactor(): Promise<Redact> {
    return this.#areAtRisk ? (this.#redact ??= this.#read()) : Promise.resolve((text) => text);
  }

  get #settings(): Settings {
    const { status, tree } = this.plan.record;
    return withAllWorkers(status.config.settings, tree);
  }

  get #areAtRisk(): boolean {
    return (
      this.plan.isGuest ||
      hasAgents(this.#settings.workers) ||
      (this.#settings.strategy.model ?? judgeOf(this.#settings)) !== undefined
    );
  }

  get #variables(): string[] {
    const { models, mcp } = this.#settings;
    return credentialsIn(this.plan.services.outside.env, [
      ...Object.values(models).flatMap(({ api_key_env }) => api_key_env ?? []),
      ...Object.values(mcp.servers).flatMap(({ token_env }) => token_env ?? []),
    ]);
  }

  async #read(): Promise<Redact> {
    const { services } = this.plan;
    const repository = await this.plan.repository();
    const tracked = (await repository.files('HEAD')).map(({ path }) => path);
    const files = await services.readEnvFiles(repository.root, tracked);
    const valuesOf = (variables: NodeJS.ProcessEnv, names: string[]): [string, string][] =>
      names.map((name) => [name, variables[name] ?? '']);
    return redactor([
      ...valuesOf(services.outside.env, this.#variables),
      ...files.flatMap((variables) => valuesOf(variables, credentialsInFile(variables))),
    ]);
  }
}
