import { setTimeout } from 'node:timers/promises';

import type { ToolResult } from '../../domain/agent/conversation.js';
import { must } from '../../domain/collections.js';
import { deadlineOf } from '../../domain/deadline.js';
import { messageOf } from '../../domain/problem.js';
import type { McpServerSettings } from '../../domain/settings/mcp.js';
import { bounded } from '../tools/bounding.js';
import type { Tool } from '../tools/tool.js';
import type { Address } from './address.js';
import { Connection, type Opening } from './connection.js';
import type { McpOptions } from './mcp.js';
import { resultOf } from './results.js';
import { toolsOf, type Listed } from './server-tool.js';

/** A server that announces changes without end is asked no more often than this. */
const RELIST_PAUSE_MS = 50;
const MAX_CAUSE_CHARS = 2000;

/** One of `[mcp.servers]`. Whatever goes wrong with it ends in a notice or a failed result. */
export class Server {
  /** Those of a lost server stay, so that the prompts which name them stay as they are. */
  tools: readonly Tool[] = [];
  #connection: Connection | undefined;
  #state: 'starting' | 'serving' | 'closed' = 'starting';
  #isLossTold = false;
  #isListStale = false;
  #listing = Promise.resolve();
  #renewal: Promise<void> | undefined;

  constructor(
    private readonly name: string,
    private readonly settings: McpServerSettings,
    private readonly address: Address,
    private readonly options: McpOptions,
  ) {}

  async start(): Promise<void> {
    try {
      await this.#within('start_timeout_seconds', this.options.signal, async (signal) => {
        await this.#connect(signal);
        await this.#list(signal);
        // Some servers add tools as soon as they know their client.
        if (this.#isListStale) await this.#list(signal);
      });
      this.#state = 'serving';
      if (this.#isListStale) this.#listing = this.#relist();
    } catch (error) {
      await this.close();
      if (!this.options.signal.aborted) this.#tell('is left out', error);
    }
  }

  async close(): Promise<void> {
    this.#state = 'closed';
    await this.#connection?.close();
  }

  /** Some older programs end or fall silent at any request before the handshake. */
  async #connect(signal: AbortSignal): Promise<void> {
    const isProgram = 'command' in this.address;
    try {
      await this.#open(isProgram ? 'legacy' : 'auto', signal);
    } catch (error) {
      if (signal.aborted || this.#connection?.program.ending) throw error;
      await this.#connection?.close();
      await this.#open(isProgram ? 'auto' : 'legacy', signal);
    }
  }

  #open(opening: Opening, signal: AbortSignal): Promise<void> {
    this.#connection = this.#newConnection(opening);
    return this.#connection.open(signal);
  }

  #newConnection(opening: Opening): Connection {
    const connection = new Connection(this.address, this.options.cwd, opening, {
      onClose: () => {
        if (connection === this.#connection) this.#tellLoss('it closed the connection');
      },
      onListChange: () => this.#heedListChange(),
    });
    return connection;
  }

  #heedListChange(): void {
    if (this.#isListStale) return;
    this.#isListStale = true;
    if (this.#state === 'serving') this.#listing = this.#listing.then(() => this.#relist());
  }

  /** If it fails, the next call meets the end of the old session, and tries again. */
  async #renewSession(): Promise<void> {
    const old = must(this.#connection);
    const fresh = this.#newConnection(old.opening);
    try {
      await this.#within('start_timeout_seconds', this.options.signal, (signal) =>
        fresh.open(signal),
      );
      if (this.#state === 'closed') throw new Error('it is closed');
    } catch (error) {
      await fresh.close();
      throw error;
    }
    this.#connection = fresh;
    void old.retire();
    this.#heedListChange();
  }

  async #list(signal: AbortSignal): Promise<void> {
    this.#isListStale = false;
    const listed = await must(this.#connection).list(signal);
    this.tools = toolsOf(this.name, this.settings, listed, (...call) => this.#call(...call));
  }

  /** If it fails, the last list holds. */
  async #relist(): Promise<void> {
    await setTimeout(RELIST_PAUSE_MS);
    await this.#within('start_timeout_seconds', this.options.signal, (signal) =>
      this.#list(signal),
    ).catch(() => undefined);
  }

  async #call(
    tool: Listed,
    input: Record<string, unknown>,
    stop: AbortSignal,
  ): Promise<ToolResult> {
    try {
      const result = await this.#inSession((connection) =>
        this.#within('call_timeout_seconds', stop, (signal) =>
          connection.call(tool, input, signal),
        ),
      );
      // The agent's next prompt should have the tools that this call has added.
      await this.#listing;
      return resultOf(result);
    } catch (error) {
      // This is how `fetch` says that nobody answers.
      if (error instanceof TypeError && error.cause) this.#tellLoss(error);
      const what = `${tool.name} of the MCP server ${this.name}`;
      return { output: `${what} failed: ${this.#causeOf(error)}`, failed: true };
    }
  }

  /** A server may end a session at any time. All the calls that find that out share one new session. */
  async #inSession<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    const connection = must(this.#connection);
    try {
      return await work(connection);
    } catch (error) {
      if (!connection.isEndOfSession(error)) throw error;
      if (connection === this.#connection)
        await (this.#renewal ??= this.#renewSession().finally(() => (this.#renewal = undefined)));
      return work(must(this.#connection));
    }
  }

  /** Runs `work` under a time limit, and names the setting if that ends it. */
  async #within<T>(
    setting: 'start_timeout_seconds' | 'call_timeout_seconds',
    stop: AbortSignal,
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const seconds = this.settings[setting];
    const { signal, clear } = deadlineOf({ seconds, signal: stop });
    try {
      return await work(signal);
    } catch (error) {
      if (!signal.aborted || stop.aborted) throw error;
      throw new Error(`it timed out after ${seconds} s (${setting})`);
    } finally {
      clear();
    }
  }

  #tellLoss(error: unknown): void {
    if (this.#state !== 'serving' || this.#isLossTold) return;
    this.#isLossTold = true;
    this.#tell('is lost', error);
  }

  #tell(what: string, error: unknown): void {
    const errors = this.#connection?.program.errors;
    const lines = [`The MCP server ${this.name} ${what}: ${this.#causeOf(error)}`, errors || []];
    this.options.onNotice(lines.flat().join('\n'));
  }

  #causeOf(error: unknown): string {
    const deeper = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : '';
    const cause = this.#connection?.program.ending ?? messageOf(error) + deeper;
    // An answer that refuses a token may quote it.
    const token = 'token' in this.address && this.address.token;
    return bounded(token ? cause.replaceAll(token, '[token]') : cause, '', MAX_CAUSE_CHARS);
  }
}
