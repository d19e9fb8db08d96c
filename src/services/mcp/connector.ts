import type { McpServerSettings } from '../../domain/settings/mcp.js';
import { addressOf, type Address } from './address.js';
import type { ConnectMcp, McpOptions, McpServers } from './mcp.js';

/** `env` is the user's environment. A server gets little of it. */
export function mcpConnector(env: NodeJS.ProcessEnv): ConnectMcp {
  return async ({ servers }, options) => {
    const entries = Object.entries(servers)
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([name, settings]) => ({ name, settings, address: addressOf(name, settings, env) }));
    if (entries.length > 0) return startAll(entries, options);
    return { tools: () => [], close: () => Promise.resolve() };
  };
}

async function startAll(
  entries: readonly { name: string; settings: McpServerSettings; address: Address }[],
  options: McpOptions,
): Promise<McpServers> {
  const { Server } = await import('./server.js');
  const servers = entries.map(
    ({ name, settings, address }) => new Server(name, settings, address, options),
  );
  const close = async (): Promise<void> => {
    await Promise.all(servers.map((server) => server.close()));
  };
  await Promise.all(servers.map((server) => server.start()));
  if (options.signal.aborted) await close();
  options.signal.throwIfAborted();
  return { tools: () => servers.flatMap((server) => server.tools), close };
}
