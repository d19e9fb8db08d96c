import { setTimeout } from 'node:timers/promises';

import type { ToolResult } from '../../domain/agent/conversation.js';
import { must } from '../../domain/collections.js';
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

  constructor(
    private readonly name: string,
    private readonly settings: McpServerSettings,
    private readonly address: Address,
    private readonly options: McpOptions,
  ) {}

  async start(): Promise<void> {
    const seconds = this.settings.start_timeout_seconds;
    try {
      await within(seconds, 'start_timeout_seconds', this.options.signal, async (signal) => {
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
    this.#connection = new Connection(this.address, this.options.cwd, opening, {
      onClose: () => this.#tellLoss('it closed the connection'),
      onListChange: () => {
        if (this.#isListStale) return;
        this.#isListStale = true;
        if (this.#state === 'serving') this.#listing = this.#listing.then(() => this.#relist());
      },
    });
    return this.#connection.open(signal);
  }

  async #list(signal: AbortSignal): Promise<void> {
    this.#isListStale = false;
    const listed = await must(this.#connection).list(signal);
    this.tools = toolsOf(this.name, this.settings, listed, (...call) => this.#call(...call));
  }

  /** If it fails, the last list holds. */
  async #relist(): Promise<void> {
    await setTimeout(RELIST_PAUSE_MS);
    const signal = AbortSignal.timeout(Math.ceil(this.settings.start_timeout_seconds * 1000));
    await this.#list(signal).catch(() => undefined);
  }

  async #call(
    tool: Listed,
    input: Record<string, unknown>,
    stop: AbortSignal,
  ): Promise<ToolResult> {
    try {
      const seconds = this.settings.call_timeout_seconds;
      const result = await within(seconds, 'call_timeout_seconds', stop, (signal) =>
        must(this.#connection).call(tool, input, signal),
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

/** Runs `work` under a time limit, and names the setting if that ends it. */
async function within<T>(
  seconds: number,
  setting: keyof McpServerSettings,
  stop: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const deadline = AbortSignal.timeout(Math.ceil(seconds * 1000));
  return work(AbortSignal.any([stop, deadline])).catch((error: unknown) => {
    throw deadline.aborted ? new Error(`it timed out after ${seconds} s (${setting})`) : error;
  });
}
