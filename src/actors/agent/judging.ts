import type { Prompt } from '../../domain/agent/conversation.js';
import { must } from '../../domain/collections.js';
import type { Judged } from '../../domain/prevention/findings.js';
import { judgeOf, NO_JUDGE } from '../../domain/prevention/invariants.js';
import { Problem, problemOf } from '../../domain/problem.js';
import { ruleOf, type Invariant } from '../../domain/settings/invariants.js';
import { clip } from '../../domain/wording.js';
import type { Leaf, Range } from '../../domain/work.js';
import type { Workbench } from '../workbench.js';
import { callModel } from './model-call.js';

/** A judge overlooks more in a longer diff. */
const MAX_DIFF_CHARS = 100_000;
const MAX_TRIES = 2;
const RANKS = ['passed', 'unchecked', 'violated'];

/** A model's verdict on each of these invariants in plain text. A long diff is shown in parts. */
export async function judgeTexts(
  shop: Workbench,
  signal: AbortSignal,
  {
    invariants,
    base,
    commit,
    leaf,
  }: Range & { invariants: readonly Invariant[]; leaf: Leaf | null },
): Promise<Judged[]> {
  const name = judgeOf(shop.settings);
  if (name === undefined || invariants.length === 0)
    return invariants.map(() => ({ status: 'unchecked', message: NO_JUDGE }));
  const [model, redact] = [await shop.kit.model(name), await shop.secrets.redactor()];
  const rules = invariants.map((invariant, at) => ({ number: at + 1, text: ruleOf(invariant) }));
  const stable = await shop.services.renderPrompt('judge', { rules });
  const diff = redact(await (await shop.repository()).diffText(base, commit));
  let verdicts = invariants.map((): Judged => ({ status: 'passed', message: null }));
  for (const part of partsOf(diff, Math.min(MAX_DIFF_CHARS, model.contextTokens))) {
    const prompt: Prompt = {
      stable,
      tools: [],
      messages: [{ role: 'user', text: `<diff>\n${part}\n</diff>` }],
    };
    const timeoutMs = shop.settings.execution.subplan_timeout_seconds * 1000;
    const ask = async (): Promise<Judged[]> => {
      // A verdict is short, but the reasoning before it counts against the output limit too.
      const call = { prompt, level: 0, timeoutMs };
      const answer = await callModel({ shop, leaf, model }, call, signal);
      const end = answer.kind === 'ended' && !leaf ? answer.end : null;
      if (end?.kind === 'halted') (await shop.gatekeeper()).trip(end.violation);
      if (end?.kind === 'blocked') throw problemOf(end.reason);
      const text = answer.kind === 'reply' ? answer.reply.text : '';
      return rules.map(({ number }) => verdictIn(text, number));
    };
    // What a leaf's judge misses is judged at Apply. There, the plan has to wait for its judge.
    const own = leaf ? await ask() : await insist(shop, name, ask);
    verdicts = verdicts.map((earlier, at) => worseOf(earlier, must(own[at])));
  }
  return verdicts;
}

async function insist(
  shop: Workbench,
  judge: string,
  ask: () => Promise<Judged[]>,
): Promise<Judged[]> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const verdicts = await ask();
    if (verdicts.every(({ status }) => status !== 'unchecked')) return verdicts;
  }
  throw new Problem(
    'system_failed',
    `The model ${judge} gave no verdict on the invariants, so nothing is applied.`,
    `Ask it again: agents plan resume ${shop.record.id}\nTo ask another, add: --set prevention.model=NAME`,
  );
}

function worseOf(one: Judged, other: Judged): Judged {
  return RANKS.indexOf(other.status) > RANKS.indexOf(one.status) ? other : one;
}

function verdictIn(reply: string, number: number): Judged {
  const line = new RegExp(
    `^\\W{0,8}RULE ${number}\\W{1,8}(holds|broken)\\b[^\\w\\n]{0,8}(.*)`,
    'im',
  );
  const [, word, cause = ''] = line.exec(reply) ?? [];
  if (word === undefined) return { status: 'unchecked', message: 'its judge gave no verdict' };
  return word.toLowerCase() === 'holds'
    ? { status: 'passed', message: null }
    : { status: 'violated', message: `a model finds: ${clip(cause, 500)}` };
}

/** Whole files as far as they fit. */
function partsOf(diff: string, mostChars: number): string[] {
  const parts: string[] = [];
  for (let start = 0; start < diff.length;) {
    const room = diff.slice(start, start + mostChars);
    const cut = start + room.length < diff.length ? room.lastIndexOf('\ndiff --git ') : -1;
    const part = cut > 0 ? room.slice(0, cut) : room;
    parts.push(part.toWellFormed());
    start += part.length;
  }
  return parts;
}
