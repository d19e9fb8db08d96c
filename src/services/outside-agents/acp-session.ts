import { setTimeout as sleep } from 'node:timers/promises';

import {
  client,
  PROTOCOL_VERSION,
  type ClientConnection,
  type McpServer,
  type NewSessionResponse,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type StopReason,
  type Stream,
} from '@agentclientprotocol/sdk';
import pLimit from 'p-limit';

import { PRODUCT } from '../../domain/product.js';
import type { OutsideJob } from './outside-agent.js';
import { callsToolServer, permissionFor, TOOL_SERVER } from './permission.js';
import type { ProgressReport } from './progress.js';
import type { Recipe } from './recipe.js';

const CANCEL_GRACE_MS = 1000;
const MAX_TURNS_AFTER_REFUSAL = 10;
const GO_ON = 'That action is not allowed here. Go on with the task in another way.';

/** The client's side of one session. It offers the agent no files and no terminal but those of MCP. */
export class AcpSession {
  readonly #connection: ClientConnection;
  readonly #servers: McpServer[] = [];
  #id = '';
  #turn: Promise<unknown> | undefined;
  /** One request at a time, so that none reaches the gate after another has stopped the turn. */
  readonly #inTurn = pLimit(1);
  #refusals = 0;
  #isOver = false;

  constructor(
    stream: Stream,
    private readonly recipe: Recipe,
    private readonly job: Pick<OutsideJob, 'place' | 'signal' | 'permit' | 'openTools'>,
    private readonly report: ProgressReport,
  ) {
    this.#connection = client({ name: 'cleveragents' })
      .onNotification('session/update', ({ params }) => report.add(params.update))
      .onRequest('session/request_permission', ({ params }) =>
        this.#inTurn(() => this.#answer(params)),
      )
      .connect(stream);
  }

  /** Whether the agent's side has gone, or broke the stream. */
  get isClosed(): boolean {
    return this.#connection.signal.aborted;
  }

  async open(): Promise<void> {
    const { agent } = this.#connection;
    const { protocolVersion, agentCapabilities } = await agent.request('initialize', {
      protocolVersion: PROTOCOL_VERSION,
      clientCapabilities: { fs: { readTextFile: false, writeTextFile: false }, terminal: false },
      clientInfo: { name: PRODUCT.name, version: PRODUCT.version },
    });
    if (protocolVersion !== PROTOCOL_VERSION)
      throw new Error(`It speaks version ${protocolVersion} of ACP, not ${PROTOCOL_VERSION}.`);
    const cwd = this.job.place.path;
    if (this.recipe.getsTools && agentCapabilities?.mcpCapabilities?.http) await this.#openTools();
    const mcpServers = this.#servers;
    const session = await agent.request('session/new', { cwd, mcpServers });
    this.#id = session.sessionId;
    if (this.recipe.mode) await this.#enterMode(this.recipe.mode, session);
  }

  async prompt(text: string, turnsLeft = MAX_TURNS_AFTER_REFUSAL): Promise<StopReason> {
    const refusals = this.#refusals;
    const turn = this.#connection.agent.request('session/prompt', {
      sessionId: this.#id,
      prompt: [{ type: 'text', text }],
    });
    this.#turn = turn;
    const { stopReason } = await turn;
    // Codex takes a refusal for a cancel, and waits to be told what to do.
    const gaveUp = stopReason === 'cancelled' && this.#refusals > refusals && !this.#isOver;
    return gaveUp && turnsLeft > 0 ? this.prompt(GO_ON, turnsLeft - 1) : stopReason;
  }

  /** Gives the agent a moment to stop its tools by itself. */
  async cancel(): Promise<void> {
    this.#isOver = true;
    if (!this.#turn) return;
    const told = this.#connection.agent.notify('session/cancel', { sessionId: this.#id });
    const grace = sleep(CANCEL_GRACE_MS, undefined, { ref: false });
    await Promise.race([Promise.allSettled([told, this.#turn]), grace]);
  }

  /** From now on nothing that it asks reaches the gate. */
  end(): void {
    this.#isOver = true;
  }

  /** Options take the place of modes in the protocol, and an agent may have either or both. */
  async #enterMode(
    mode: string,
    { sessionId, modes, configOptions }: NewSessionResponse,
  ): Promise<void> {
    const { agent } = this.#connection;
    const option = configOptions?.find(({ category, id }) => (category ?? id) === 'mode');
    if (modes && modes.currentModeId !== mode) {
      await agent.request('session/set_mode', { sessionId, modeId: mode });
    } else if (!modes && option && option.currentValue !== mode) {
      const choice = { sessionId, configId: option.id, value: mode };
      await agent.request('session/set_config_option', choice);
    }
  }

  async #openTools(): Promise<void> {
    const endpoint = this.#isOver ? undefined : await this.job.openTools?.();
    if (!endpoint) return;
    const headers = [{ name: 'Authorization', value: `Bearer ${endpoint.token}` }];
    this.#servers.push({ type: 'http', name: TOOL_SERVER, url: endpoint.url, headers });
  }

  async #answer(request: RequestPermissionRequest): Promise<RequestPermissionResponse> {
    const { place, signal, permit } = this.job;
    const isOver = (): boolean => this.#isOver || signal.aborted;
    this.report.endSpeech();
    const call = this.report.calls.merge(request.toolCall);
    const asker = { workspace: place.path, isLineInTitle: this.recipe.isLineInTitle };
    // An "always" would take the next such action past the gate.
    const [allow, reject] = ['allow_once', 'reject_once'].map((kind) =>
      request.options.find((option) => option.kind === kind),
    );
    // Such a call meets the gate when it is made.
    const isOurs = this.#servers.length > 0 && callsToolServer(call);
    const isAllowed = allow && !isOver() && (isOurs || (await permit(permissionFor(call, asker))));
    if (!isAllowed) this.#refusals++;
    const chosen = isAllowed ? allow : reject;
    if (!chosen || isOver()) return { outcome: { outcome: 'cancelled' } };
    return { outcome: { outcome: 'selected', optionId: chosen.optionId } };
  }
}
