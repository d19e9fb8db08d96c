import type { TrustDomain } from '../trust/levels.js';
import { clip } from '../wording.js';
import type { TriggerAction, TriggerPattern } from './book.js';
import { patternText } from './patterns.js';

const MAX_GOAL_CHARS = 60;

export interface TriggerView {
  id: string;
  user: string;
  /** The repository. */
  project: string;
  pattern: TriggerPattern;
  action: TriggerAction;
  /** Those that its work needs. */
  domains: TrustDomain[];
  confidence: number;
  /** How often it has run, confirmed or unasked. */
  activations: number;
  /** How often it was dismissed. */
  suppressed_count: number;
  last_fired: string | null;
  /** When its rhythm makes it due, if it has one. */
  due_from: string | null;
  is_due: boolean;
  /** Its last plan, while that runs or waits. It is not due meanwhile. */
  waits_for: string | null;
  /** What keeps a server from running it unasked. */
  lacks: string[];
}

export function goalOf({ action }: Pick<TriggerView, 'action'>): string {
  return clip(action.goal.replace(/\s+/g, ' '), MAX_GOAL_CHARS);
}

export function suggestionText(trigger: TriggerView): string {
  const { id, pattern } = trigger;
  return `Due: "${goalOf(trigger)}", which you ask for ${patternText(pattern)}. Run it: agents trigger confirm ${id}. Or: agents trigger dismiss ${id}`;
}
