import type { ToolCallUpdate } from '@agentclientprotocol/sdk';

const MAX_OPEN_CALLS = 200;

/** An agent describes a call piece by piece, and its request for permission may add nothing. */
export class ToolCalls {
  readonly #open = new Map<string, ToolCallUpdate>();

  /** All that is known of the call, with this update. */
  merge(update: ToolCallUpdate): ToolCallUpdate {
    const known = this.#open.get(update.toolCallId);
    const said = Object.entries(update).filter(
      ([, value]) => value !== null && value !== undefined && !(Array.isArray(value) && !value[0]),
    );
    const call: ToolCallUpdate = { ...known, ...(Object.fromEntries(said) as ToolCallUpdate) };
    call.rawInput = { ...fieldsOf(known?.rawInput), ...fieldsOf(update.rawInput) };
    this.#open.delete(call.toolCallId);
    if (!hasEnded(call)) this.#open.set(call.toolCallId, call);
    const [oldest = ''] = this.#open.keys();
    if (this.#open.size > MAX_OPEN_CALLS) this.#open.delete(oldest);
    return call;
  }

  unfinished(): ToolCallUpdate[] {
    return [...this.#open.values()];
  }
}

export function hasEnded({ status }: ToolCallUpdate): boolean {
  return status === 'completed' || status === 'failed';
}

export function fieldsOf(input: unknown): Record<string, unknown> {
  if (input === undefined || input === null) return {};
  return typeof input === 'object' ? { ...input } : { input };
}
