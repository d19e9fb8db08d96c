import { LOCAL_USER } from '../access/caller.js';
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

const dueText = (trigger: TriggerView): string =>
  `"${goalOf(trigger)}", which you ask for ${patternText(trigger.pattern)}.`;

const answersText = ({ id }: TriggerView): string =>
  `Run it: agents trigger confirm ${id}. Or: agents trigger dismiss ${id}`;

/** For its user, at the end of a command. */
export function reminderText(trigger: TriggerView): string {
  return `Due in ${trigger.project}: ${dueText(trigger)} ${answersText(trigger)}`;
}

/** For a server's log. Its keeper can stop a caller's trigger, and cannot vouch for it. */
export function suggestionText(trigger: TriggerView): string {
  const { id, user } = trigger;
  const answers =
    user === LOCAL_USER
      ? answersText(trigger)
      : `Only ${user} can confirm it. To dismiss it here: agents trigger dismiss ${id} --user ${user}`;
  return `Due: ${dueText(trigger)} ${answers}`;
}
