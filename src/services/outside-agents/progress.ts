import type { SessionUpdate, ToolCallUpdate } from '@agentclientprotocol/sdk';

import { clip } from '../../domain/wording.js';
import type { Progress } from './outside-agent.js';
import { hasEnded, ToolCalls } from './tool-calls.js';

export const MAX_PIECES = 500;
export const MAX_TEXT_CHARACTERS = 8000;
const MAX_TITLE_CHARACTERS = 200;

/** Turns the stream of a session's updates into whole pieces. */
export class ProgressReport {
  readonly calls = new ToolCalls();
  /** Its last message. */
  said = '';
  #speech: { kind: 'message' | 'thought'; text: string } | undefined;
  #messageId: string | null | undefined;
  #pieces = 0;

  constructor(
    private readonly onProgress: (progress: Progress) => void,
    private readonly conceal: (text: string) => string,
  ) {}

  add(update: SessionUpdate): void {
    const kind = update.sessionUpdate;
    if (kind === 'agent_message_chunk' || kind === 'agent_thought_chunk') {
      const { content, messageId } = update;
      const text = content.type === 'text' ? content.text : `[${content.type}]`;
      if (messageId && messageId !== this.#messageId) this.endSpeech();
      this.#messageId = messageId;
      this.#hear(kind === 'agent_message_chunk' ? 'message' : 'thought', text);
    } else if (kind === 'tool_call' || kind === 'tool_call_update') {
      if (kind === 'tool_call') this.endSpeech();
      const call = this.calls.merge(update);
      if (hasEnded(call)) this.#tellCall(call);
    } else if (kind === 'plan') {
      this.endSpeech();
      const steps = update.entries.map(({ status, content }) => `[${status}] ${content}`);
      const done = update.entries.filter(({ status }) => status === 'completed').length;
      this.#tell('plan', `${done} of ${steps.length} steps done`, steps.join('\n'));
    }
  }

  endSpeech(): void {
    const speech = this.#speech;
    this.#speech = undefined;
    if (!speech?.text.trim()) return;
    if (speech.kind === 'message') this.said = clip(this.conceal(speech.text), MAX_TEXT_CHARACTERS);
    this.#tell(speech.kind, speech.text, speech.text);
  }

  end(): void {
    for (const call of this.calls.unfinished()) this.#tellCall(call);
    this.endSpeech();
  }

  #hear(kind: 'message' | 'thought', text: string): void {
    if (this.#speech?.kind !== kind) this.endSpeech();
    const speech = (this.#speech ??= { kind, text: '' });
    // More is kept than is told, so that no key is cut in two before it is concealed.
    if (speech.text.length < 2 * MAX_TEXT_CHARACTERS) speech.text += text;
  }

  #tellCall(call: ToolCallUpdate): void {
    const texts = (call.content ?? []).flatMap((part) => {
      if (part.type === 'diff') return `${part.path}:\n${part.newText}`;
      return part.type === 'content' && part.content.type === 'text' ? part.content.text : [];
    });
    const output = texts.join('\n') || JSON.stringify(call.rawOutput ?? call.rawInput);
    const status = hasEnded(call) ? call.status : 'unfinished';
    this.#tell('tool', `${status}: ${call.title ?? call.kind ?? 'a tool'}`, output);
  }

  #tell(kind: Progress['kind'], title: string, text: string): void {
    if (++this.#pieces > MAX_PIECES) return;
    if (this.#pieces === MAX_PIECES) {
      this.onProgress({ kind: 'message', title: 'The rest of this turn is left out.', text: '' });
      return;
    }
    const bounded = clip(this.conceal(text), MAX_TEXT_CHARACTERS);
    this.onProgress({ kind, title: oneLine(this.conceal(title)), text: bounded });
  }
}

export function oneLine(text: string): string {
  return clip(text.replace(/[\s\p{Cc}]+/gu, ' ').trim(), MAX_TITLE_CHARACTERS);
}
