/** What passes between an agent and a model, in no provider's format. */
export interface Prompt {
  /** The same for every leaf of a plan, so that providers can cache it. */
  stable: string;
  tools: readonly ToolSpec[];
  messages: readonly Message[];
}

export interface ToolSpec {
  /** At most 64 letters, digits, dashes and underscores. */
  name: string;
  description: string;
  /** A JSON Schema of an object. */
  inputSchema: Record<string, unknown>;
}

export interface ToolCall {
  /** No other call of the conversation has it. */
  id: string;
  name: string;
  input: Record<string, unknown>;
  /** Why its arguments could not be read. `input` is then empty. */
  flaw?: string;
}

export interface ToolResult {
  output: string;
  failed: boolean;
}

export interface Reply {
  text: string;
  calls: ToolCall[];
  /** It ran into the output limit. */
  isCut: boolean;
  /** The model or its provider declined to go on, or the window filled up. Nothing in it is to be acted on. */
  stop?: 'refusal' | 'window';
  /** What the provider wants to see again in later requests, such as signed reasoning. */
  native?: unknown;
}

/** Each call of a reply is followed by a `tool` message, before any other. */
export type Message =
  | { role: 'user'; text: string }
  | { role: 'assistant'; reply: Reply }
  | { role: 'tool'; call: ToolCall; result: ToolResult };

/** No token is counted twice: `input` leaves out those of the cache. */
export interface Usage {
  input: number;
  output: number;
  cache_read: number;
  cache_write: number;
}
