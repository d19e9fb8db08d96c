import { must, unique } from '../../domain/collections.js';
import { credentialsIn, redactor } from '../../domain/secrets.js';
import type { McpServers } from '../../services/mcp/mcp.js';
import type { Model } from '../../services/models/model.js';
import type { Tool } from '../../services/tools/tool.js';
import type { PlanWriter } from '../plan-writer.js';
import type { Services } from '../services.js';
import type { Repository } from '../../services/git/repository.js';

export type Redact = (text: string) => string;

interface HostedPlan {
  services: Services;
  writer: PlanWriter;
  repository(): Promise<Repository>;
}

/** What the agents of one hosted plan share. Each part is opened on first use. */
export class Kit {
  readonly #closing = new AbortController();
  readonly #models = new Map<string, Promise<Model>>();
  #mcp: Promise<McpServers> | undefined;
  #redact: Promise<Redact> | undefined;
  /** The workers that are known to be in order. */
  readonly checked = new Set<string>();

  constructor(private readonly plan: HostedPlan) {}

  model(name: string): Promise<Model> {
    const { services, writer } = this.plan;
    const model =
      this.#models.get(name) ??
      services.models.open(name, writer.record.status.config.settings.models);
    this.#models.set(name, model);
    return model;
  }

  async mcpTools(): Promise<readonly Tool[]> {
    const { services, writer } = this.plan;
    this.#mcp ??= services.connectMcp(writer.record.status.config.settings.mcp, {
      cwd: must(writer.record.repository),
      signal: this.#closing.signal,
      onNotice: (message) => writer.write({ type: 'NOTICE', data: { message } }),
    });
    return (await this.#mcp).tools();
  }

  /** The variables of this process that no prompt, log or workspace is to see. */
  get credentials(): string[] {
    const { models, mcp } = this.plan.writer.record.status.config.settings;
    return credentialsIn(
      this.plan.services.outside.env,
      unique([
        ...Object.values(models).flatMap(({ api_key_env }) => api_key_env ?? []),
        ...Object.values(mcp.servers).flatMap(({ token_env }) => token_env ?? []),
      ]),
    );
  }

  redactor(): Promise<Redact> {
    const open = async (): Promise<Redact> => {
      const { services } = this.plan;
      const repository = await this.plan.repository();
      const tracked = (await repository.files('HEAD')).map(({ path }) => path);
      const files = await services.readEnvFiles(repository.root, tracked);
      const valuesOf = (variables: NodeJS.ProcessEnv, names: string[]): [string, string][] =>
        names.map((name) => [name, variables[name] ?? '']);
      return redactor([
        ...valuesOf(services.outside.env, this.credentials),
        ...files.flatMap((variables) => valuesOf(variables, credentialsIn(variables))),
      ]);
    };
    return (this.#redact ??= open());
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await (await this.#mcp?.catch(() => undefined))?.close();
  }
}
