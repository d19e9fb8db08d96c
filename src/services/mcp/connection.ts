import { setTimeout } from 'node:timers/promises';

import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { z } from 'zod';

import { PRODUCT } from '../../domain/product.js';
import { MAX_TIMEOUT_SECONDS } from '../../domain/settings/fields.js';
import type { Address } from './address.js';
import { GroupTransport } from './group-transport.js';
import { listedSchema, type Listed } from './server-tool.js';

const MAX_PAGES = 200;
const GOODBYE_MS = 1000;
/** The callers' signals bound each request. The SDK would add a minute of its own. */
const timeout = MAX_TIMEOUT_SECONDS * 1000;

/** The SDK's own schema would refuse a whole page for one odd tool. */
const pageSchema = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });

/** `auto` asks first for the revision of 2026, and `legacy` opens with the handshake of 2025. */
export type Opening = 'auto' | 'legacy';

interface Hooks {
  onListChange: () => void;
  onClose: () => void;
}

/** One run of a server's program, or one session at its URL. */
export class Connection {
  readonly #client: Client;
  readonly #transport: GroupTransport | StreamableHTTPClientTransport;

  constructor(address: Address, cwd: string, mode: Opening, { onListChange, onClose }: Hooks) {
    this.#client = new Client(
      { name: PRODUCT.name, version: PRODUCT.version },
      {
        versionNegotiation: { mode },
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: onListChange } },
      },
    );
    this.#client.onclose = onClose;
    this.#transport =
      'command' in address
        ? new GroupTransport(address, cwd)
        : new StreamableHTTPClientTransport(new URL(address.url), {
            requestInit: {
              headers: address.token ? { Authorization: `Bearer ${address.token}` } : {},
            },
          });
  }

  /** What is known of its program, if it has one. */
  get program(): Partial<Pick<GroupTransport, 'ending' | 'errors'>> {
    return this.#transport instanceof GroupTransport ? this.#transport : {};
  }

  async open(signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    // While the SDK finds out the revision, it heeds no signal.
    const stop = (): void => void this.#transport.close();
    signal.addEventListener('abort', stop);
    try {
      await this.#client.connect(this.#transport, { signal, timeout });
    } finally {
      signal.removeEventListener('abort', stop);
    }
  }

  /** A cursor that comes again ends the list. */
  async list(signal: AbortSignal): Promise<Listed[]> {
    if (!this.#client.getServerCapabilities()?.tools) return [];
    const [tools, seen] = [[] as Listed[], new Set<string>()];
    for (let params = {}; seen.size < MAX_PAGES;) {
      const request = { method: 'tools/list', params };
      const page = await this.#client.request(request, pageSchema, { signal, timeout });
      for (const tool of page.tools) {
        const { data } = listedSchema.safeParse(tool);
        if (data) tools.push(data);
      }
      if (!page.nextCursor || seen.has(page.nextCursor)) return tools;
      seen.add(page.nextCursor);
      params = { cursor: page.nextCursor };
    }
    throw new Error(`its list of tools has over ${MAX_PAGES} pages`);
  }

  /** The result is for a model to read, so it is not held to the tool's output schema. */
  call(
    { name, inputSchema }: Listed,
    input: Record<string, unknown>,
    signal: AbortSignal,
  ): ReturnType<Client['callTool']> {
    const toolDefinition = { name, inputSchema: { ...inputSchema, type: 'object' as const } };
    return this.#client.callTool({ name, arguments: input }, { signal, timeout, toolDefinition });
  }

  async close(): Promise<void> {
    const transport = this.#transport;
    if (transport instanceof StreamableHTTPClientTransport) {
      const patience = setTimeout(GOODBYE_MS, undefined, { ref: false });
      await Promise.race([transport.terminateSession().catch(() => undefined), patience]);
    }
    await Promise.allSettled([this.#client.close(), transport.close()]);
  }
}
