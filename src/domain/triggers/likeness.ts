import { unique } from '../collections.js';
import { digestOf } from '../digest.js';
import type { PlanConfig } from '../settings/plan-config.js';
import { hasAgents } from '../settings/workers.js';
import type { Likeness } from './book.js';

const MAX_WORDS = 24;
const MAX_WORD_CHARS = 32;
/** Two goals are similar if they share this much of their words. */
const LEAST_OVERLAP = 0.6;

/** Numbers are no words, so a date or a version tells no two goals apart. */
export function likenessOf(goal: string, { action, settings }: PlanConfig): Likeness {
  const { workers, steps, scope } = settings;
  const parts = [workers, steps, scope.include, scope.select, scope.tasks];
  const words = goal.toLowerCase().match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  return {
    action: action?.name ?? null,
    recipe: hasAgents(workers) ? null : digestOf(JSON.stringify(parts), 16),
    words: unique(words.map((word) => word.slice(0, MAX_WORD_CHARS))).slice(0, MAX_WORDS),
  };
}

export function areSimilar(one: Likeness, other: Likeness): boolean {
  if (one.action !== other.action) return false;
  if (one.recipe !== null && one.recipe === other.recipe) return true;
  const shared = one.words.filter((word) => other.words.includes(word)).length;
  return shared / (one.words.length + other.words.length - shared) >= LEAST_OVERLAP;
}
