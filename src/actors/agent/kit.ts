import { must } from '../../domain/collections.js';
import type { McpServers } from '../../services/mcp/mcp.js';
import type { Model } from '../../services/models/model.js';
import type { Tool } from '../../services/tools/tool.js';
import type { HostedPlan } from '../plan-enclosure.js';

/** What the agents of one hosted plan share. Each part is opened on first use. */
export class Kit {
  readonly #closing = new AbortController();
  readonly #models = new Map<string, Promise<Model>>();
  #mcp: Promise<McpServers> | undefined;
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

  async close(): Promise<void> {
    this.#closing.abort();
    await (await this.#mcp?.catch(() => undefined))?.close();
  }
}
