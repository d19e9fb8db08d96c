// How well memory finds the fix for an error, on the outputs in errors.json.
import { readFileSync } from 'node:fs';

import { newEntry } from '#dist/domain/memory/entry.js';
import { errorsIn, isSameError } from '#dist/domain/memory/errors.js';
import { inTurns } from '#dist/domain/memory/recall.js';

export const ERRORS = JSON.parse(readFileSync(new URL('errors.json', import.meta.url), 'utf8'));

/** As a plan asks. */
export const CANDIDATES = 20;

export function fixFor(cue, plan_id) {
  const source = { by: 'agent', plan_id, session_id: null, subplan: null };
  return newEntry({ kind: 'episodic', cue, text: plan_id, source }, 0);
}

/** A fix for each output. Its text is its label. */
const QUESTIONS = ERRORS.flatMap(({ tool, label, outputs }) =>
  outputs.map((output, at) => {
    const fix = fixFor(errorsIn(output).join('\n'), `${tool} ${label} ${at}`);
    return { tool, errors: errorsIn(output), fix: { ...fix, text: `${tool}: ${label}` } };
  }),
);
export const FIXES = QUESTIONS.map(({ fix }) => fix);

/**
 * Asks with each output, in a scope that has FIXES. Its own fix is left out of the answer, and either
 * of the other two with its label is right. `rank` counts from 1, and is Infinity for a miss.
 */
export function askAll(provider, scope) {
  const ask = async ({ tool, errors, fix }) => {
    const search = async (text) =>
      (await provider.search(scope, { kind: 'episodic', text, limit: CANDIDATES })).filter(
        ({ id }) => id !== fix.id,
      );
    const rankings = await Promise.all(errors.map(search));
    const shown = rankings.flatMap(
      (found, at) => found.find(({ cue }) => isSameError(errors[at], cue)) ?? [],
    );
    const isRight = ({ text }) => text === fix.text;
    const rank = inTurns(rankings).findIndex(isRight) + 1 || Infinity;
    return { tool, rank, shown: shown.some(isRight) ? 'right' : shown[0] ? 'wrong' : 'none' };
  };
  return Promise.all(QUESTIONS.map(ask));
}

export const shareOf = (outcomes, test) => outcomes.filter(test).length / outcomes.length;
