import pLimit from 'p-limit';

import type { ToolCall, ToolResult } from '../../domain/agent/conversation.js';
import type { Request } from '../../domain/gate/request.js';
import type { GateVerdict } from '../../domain/gate/verdicts.js';
import { messageOf } from '../../domain/problem.js';
import { clip } from '../../domain/wording.js';
import type { ToolEndpoint } from '../../services/mcp/mcp.js';
import { requestOf } from '../agent/call-request.js';
import { passGate } from '../agent/calling.js';
import { failedWith, type Post, type TieredSite } from '../agent/desk.js';
import { prepareWork } from '../agent/preparing.js';

export interface Borrower {
  /** Once it aborts, no call starts and the one under way stops. */
  signal: AbortSignal;
  /** The request as the gate is to see it. */
  restate(request: Request): Request;
  /** The call has to wait for a person, or has tripped a guard. */
  onPause(verdict: GateVerdict & { kind: 'ask' | 'halt' }, call: ToolCall): void;
}

/** Offers a leaf's tools to an outside agent over MCP. Each call goes the way of the built-in agent's. */
export async function lendTools(post: Post, borrower: Borrower): Promise<ToolEndpoint> {
  const { shop, leaf, tools } = post;
  const keeper = await shop.gatekeeper();
  const offered = tools.filter(({ name, traits }) => !keeper.denies(leaf, name, traits.read_only));
  // Each call is followed by a snapshot, and none is to reach the gate after another has stopped the turn.
  const inTurn = pLimit(1);
  const endpoint = await shop.services.offerTools(offered, (name, input, cancel) =>
    inTurn(() => answer(post, borrower, { id: '', name, input }, cancel)).catch((error: unknown) =>
      failedWith(post.redact(`The call was stopped: ${messageOf(error)}`)),
    ),
  );
  return { ...endpoint, close: () => endpoint.close().then(() => inTurn(() => undefined)) };
}

/** Only the command stops, so that what it has written is still saved and put on record. */
function cancellable(site: TieredSite, cancel: AbortSignal): TieredSite {
  return {
    ...site,
    runOn: (tier) => (line, stop, timeoutSeconds) =>
      site.runOn(tier)(line, AbortSignal.any([stop, cancel]), timeoutSeconds),
  };
}

async function answer(
  post: Post,
  borrower: Borrower,
  call: ToolCall,
  cancel: AbortSignal,
): Promise<ToolResult> {
  const { signal } = borrower;
  signal.throwIfAborted();
  cancel.throwIfAborted();
  const tool = post.tools.find(({ name }) => name === call.name);
  if (!tool) return failedWith(`There is no tool "${clip(call.name, 80)}".`);
  const prepared = await prepareWork({ ...post, site: cancellable(post.site, cancel) }, call, tool);
  const request = borrower.restate(await requestOf(post, call, prepared));
  const passage = await passGate(post, { call, prepared, request, level: 0, signal });
  if ('result' in passage) return passage.result;
  borrower.onPause(passage.verdict, call);
  return failedWith('Not run: the call has to wait for a person. Your work so far is kept.');
}
