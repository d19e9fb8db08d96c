import { errorsIn } from '../../domain/memory/errors.js';
import type { Leaf } from '../../domain/work.js';
import type { Workbench } from '../workbench.js';

/** One recall takes no more of a model's window than this. */
const WINDOW_SHARE = 1 / 12;
const MAX_SHOWN = 200;

/** Brings memory into the prompts of one attempt, or of the strategist. No entry comes twice. */
export class Reminders {
  #shown: string[] = [];

  constructor(
    private readonly shop: Workbench,
    private readonly leaf: Leaf | null,
    private readonly contextTokens: number,
  ) {}

  /** The task, with what is known about it and about the `output` of its last failure. */
  withTask(task: string, output: string, signal: AbortSignal): Promise<string> {
    return this.#added(task, { isAtStart: true, output }, signal);
  }

  /** The output of a command that failed, with the fixes that are known for it. */
  withFailure(output: string, signal: AbortSignal): Promise<string> {
    return this.#added(output, { isAtStart: false, output }, signal);
  }

  async #added(
    text: string,
    { isAtStart, output }: { isAtStart: boolean; output: string },
    signal: AbortSignal,
  ): Promise<string> {
    const { shop, leaf } = this;
    if (!shop.settings.memory.enabled) return text;
    const errors = errorsIn(output);
    if (!isAtStart && errors.length === 0) return text;
    const tokens = this.contextTokens * WINDOW_SHARE;
    const entries = await shop.recall(
      leaf,
      { isAtStart, errors, shown: this.#shown, tokens },
      signal,
    );
    if (entries.length === 0) return text;
    this.#shown = [...this.#shown, ...entries.map(({ id }) => id)].slice(-MAX_SHOWN);
    const block = await shop.services.renderPrompt('memory', { entries });
    return `${text}\n\n${(await shop.secrets.redactor())(block)}`;
  }
}
