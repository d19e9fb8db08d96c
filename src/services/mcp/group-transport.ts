import { PassThrough } from 'node:stream';
import { stripVTControlCharacters } from 'node:util';

import {
  ReadBuffer,
  serializeMessage,
  type JSONRPCMessage,
  type Transport,
} from '@modelcontextprotocol/client';

import { messageOf } from '../../domain/problem.js';
import { singleQuote } from '../../domain/wording.js';
import { runInGroup } from '../shell/process-group.js';
import type { Program } from './address.js';

const KEPT_ERROR_BYTES = 1000;
const MAX_MESSAGE_MIB = 32;
/** How long a server gets to end by itself once its input is closed. */
const GOODBYE_MS = 300;

/**
 * MCP over the standard streams of a program. The SDK's own transport ends the program alone, and
 * only if the host lives to do so. This one ends its whole process group, also when the host is killed.
 */
export class GroupTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** Why it has ended, unless that was asked for. */
  ending: string | undefined;
  readonly #input = new PassThrough();
  readonly #output = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_MIB * 2 ** 20 });
  readonly #stop = new AbortController();
  #errors = Buffer.alloc(0);
  #isClosing = false;
  #running: Promise<void> | undefined;

  constructor(
    private readonly program: Program,
    private readonly cwd: string,
  ) {}

  /** The end of its standard error. */
  get errors(): string {
    return stripVTControlCharacters(this.#errors.toString()).trim();
  }

  start(): Promise<void> {
    this.#running = this.#run()
      .then((exitCode) => `it ended with exit code ${exitCode}`, messageOf)
      .then((ending) => {
        if (!this.#isClosing) this.ending ??= ending;
        this.onclose?.();
      });
    return Promise.resolve();
  }

  send(message: JSONRPCMessage): Promise<void> {
    if (!this.#isClosing) this.#input.write(serializeMessage(message));
    return Promise.resolve();
  }

  async close(): Promise<void> {
    this.#isClosing = true;
    this.#input.end();
    const timer = setTimeout(() => this.#stop.abort(), GOODBYE_MS);
    await this.#running;
    clearTimeout(timer);
  }

  #run(): Promise<number | null> {
    const { command, env } = this.program;
    const job = {
      place: { path: this.cwd, env, launcher: [] },
      signal: this.#stop.signal,
      talk: { input: this.#input, onAnswer: (data: Buffer) => this.#receive(data) },
    };
    return runInGroup(`exec ${command.map(singleQuote).join(' ')}`, job, (data) => {
      this.#errors = Buffer.concat([this.#errors, data]).subarray(-KEPT_ERROR_BYTES);
    });
  }

  #receive(data: Buffer): void {
    try {
      this.#output.append(data);
    } catch {
      this.ending ??= `it sent a message of over ${MAX_MESSAGE_MIB} MiB`;
      this.#stop.abort();
    }
    for (;;) {
      try {
        const message = this.#output.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch (error) {
        // Some servers log to standard output.
        this.onerror?.(error as Error);
      }
    }
  }
}
