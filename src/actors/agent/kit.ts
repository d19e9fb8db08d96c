import type { McpServers } from '../../services/mcp/mcp.js';
import type { Model } from '../../services/models/model.js';
import type { Tool } from '../../services/tools/tool.js';
import type { Tenant } from '../tenant.js';

/** What the agents of one plan share on this machine. Each part is opened on first use. */
export class Kit {
  readonly #closing = new AbortController();
  readonly #models = new Map<string, Promise<Model>>();
  #mcp: Promise<McpServers> | undefined;
  /** The workers that are known to be in order. */
  readonly checked = new Set<string>();
  /** The models that the user has been warned about. */
  readonly doubted = new Set<string>();

  constructor(private readonly plan: Tenant) {}

  model(name: string): Promise<Model> {
    const { services, record } = this.plan;
    const model =
      this.#models.get(name) ?? services.models.open(name, record.status.config.settings.models);
    this.#models.set(name, model);
    return model;
  }

  async mcpTools(): Promise<readonly Tool[]> {
    const { services, record } = this.plan;
    this.#mcp ??= this.plan.repository().then(({ root }) =>
      services.connectMcp(record.status.config.settings.mcp, {
        cwd: root,
        signal: this.#closing.signal,
        onNotice: (message) => this.plan.notice(message),
      }),
    );
    return (await this.#mcp).tools();
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await (await this.#mcp?.catch(() => undefined))?.close();
  }
}
