import { Client } from '@modelcontextprotocol/client';
import { z } from 'zod';

import { PRODUCT } from '../../domain/product.js';
import { MAX_TIMEOUT_SECONDS } from '../../domain/settings/fields.js';
import type { Address } from './address.js';
import { GroupTransport } from './group-transport.js';
import { HttpTransport } from './http-transport.js';
import { listedSchema, type Listed } from './server-tool.js';

const MAX_PAGES = 200;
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
  readonly #transport: GroupTransport | HttpTransport;
  readonly #calls = new Set<Promise<unknown>>();

  constructor(
    address: Address,
    cwd: string,
    readonly opening: Opening,
    { onListChange, onClose }: Hooks,
  ) {
    this.#client = new Client(
      { name: PRODUCT.name, version: PRODUCT.version },
      {
        versionNegotiation: { mode: opening },
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: onListChange } },
      },
    );
    this.#client.onclose = onClose;
    this.#transport =
      'command' in address ? new GroupTransport(address, cwd) : new HttpTransport(address);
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

  /** A cursor that comes again ends the list. An empty one is valid, but some servers mean the end by it. */
  async list(signal: AbortSignal): Promise<Listed[]> {
    if (!this.#client.getServerCapabilities()?.tools) return [];
    const [tools, seen] = [[] as Listed[], new Set<string>()];
    for (let cursor: string | undefined; seen.size < MAX_PAGES;) {
      const request = { method: 'tools/list', params: { cursor } };
      const page: z.infer<typeof pageSchema> = await this.#client
        .request(request, pageSchema, { signal, timeout })
        .catch((error: unknown) => {
          if (cursor === '' && !signal.aborted) return { tools: [] };
          throw error;
        });
      for (const tool of page.tools) {
        const { data } = listedSchema.safeParse(tool);
        if (data) tools.push(data);
      }
      cursor = page.nextCursor ?? undefined;
      if (cursor === undefined || seen.has(cursor)) return tools;
      seen.add(cursor);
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
    const options = { signal, timeout, toolDefinition };
    const call = this.#client.callTool({ name, arguments: input }, options);
    this.#calls.add(call);
    return call.finally(() => this.#calls.delete(call));
  }

  isEndOfSession(error: unknown): boolean {
    return this.#transport instanceof HttpTransport && this.#transport.isEndOfSession(error);
  }

  /** Closes once the calls that are on their way have their answers. */
  async retire(): Promise<void> {
    await Promise.allSettled(this.#calls);
    await this.#client.close().catch(() => undefined);
  }

  async close(): Promise<void> {
    const transport = this.#transport;
    if (transport instanceof HttpTransport) await transport.sayGoodbye();
    await Promise.allSettled([this.#client.close(), transport.close()]);
  }
}
