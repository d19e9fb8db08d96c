import type { Choice } from '../strategy/proposal.js';

export function choiceText({ question, choice, reason, confidence }: Choice): string {
  return `The strategist's ${question} (confidence ${confidence}): ${choice}. ${reason}`;
}
