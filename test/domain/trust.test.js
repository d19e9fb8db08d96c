import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import { checkProfileKept } from '#dist/domain/access/loosening.js';
import { delegateTool } from '#dist/domain/agent/tools/delegate.js';
import { rememberTool } from '#dist/domain/agent/tools/remember.js';
import { splitLeafTool } from '#dist/domain/agent/tools/split-leaf.js';
import { toolSearchTool } from '#dist/domain/agent/tools/tool-search.js';
import { Gate } from '#dist/domain/gate/gate.js';
import { isReservedName, resolveProfile } from '#dist/domain/gate/profiles.js';
import { requests } from '#dist/domain/gate/requests.js';
import { resolvePlanConfig } from '#dist/domain/settings/plan-config.js';
import { proposeTool, refineTool } from '#dist/domain/strategy/proposal.js';
import { explainTrust } from '#dist/domain/trust/explaining.js';
import { marksOf } from '#dist/domain/trust/judging.js';
import { DOMAINS, eachDomain, LEVELS } from '#dist/domain/trust/levels.js';
import {
  earnedLevel,
  levelsOf,
  NEW_STANDING,
  scoreOf,
  withOutcome,
} from '#dist/domain/trust/standing.js';

import {
  CHANGE,
  fact,
  FAILURE,
  fold,
  leaf,
  merged,
  recordOf,
  strategy,
} from '../support/records.js';

const DAY = 86_400_000;
const START = Date.UTC(2030, 0, 1);
const POINTS = { simple: 1, complex: 3, failure: -5, critical: -30 };
const RUNS = { seed: 11, numRuns: 100 };

const rank = (level) => LEVELS.indexOf(level);
const band = (score) => Math.min(3, Math.floor(score / 25));
const bounded = (score) => Math.min(100, Math.max(0, score));
const outcome = (kind, n, at_ms) => ({ plan_id: `p${n}`, kind, reason: '', at_ms, fact_ms: n });
const times = (amount, kind) => Array(amount).fill(kind);
const after = (kinds, capDays = 7) =>
  kinds.reduce((one, kind, n) => withOutcome(one, outcome(kind, n, START), capDays), NEW_STANDING);

const kind = fc.oneof(
  { weight: 16, arbitrary: fc.constantFrom('simple', 'complex') },
  { weight: 2, arbitrary: fc.constant('failure') },
  { weight: 1, arbitrary: fc.constant('critical') },
);
const wait = fc.oneof({ weight: 12, arbitrary: fc.nat(DAY) }, fc.nat(40 * DAY));
const history = (maxLength) => fc.array(fc.tuple(kind, wait), { maxLength, size: 'max' });

/** Each step of a history: the time, and the standing before and after. */
function* steps(events, capDays = 7) {
  let [before, now] = [NEW_STANDING, START];
  for (const [n, [kind, waitMs]] of events.entries()) {
    now += waitMs;
    const next = withOutcome(before, outcome(kind, n, now), capDays);
    yield { kind, n, now, before, next };
    before = next;
  }
}

const always = (check, maxLength = 120) =>
  fc.assert(
    fc.property(history(maxLength), (events) => [...steps(events)].forEach(check)),
    RUNS,
  );

describe('a standing', () => {
  test('starts at 25, which is SUGGEST', () => {
    expect([scoreOf(NEW_STANDING, START), earnedLevel(NEW_STANDING, START)]).toEqual([
      25,
      'SUGGEST',
    ]);
  });

  test('moves by the points of each outcome, between 0 and 100, and keeps the last 50', () =>
    always(({ kind, n, now, before, next }) => {
      expect([scoreOf(next, now), next.outcomes.length, next.outcomes.at(-1).plan_id]).toEqual([
        bounded(scoreOf(before, now) + POINTS[kind]),
        Math.min(50, n + 1),
        `p${n}`,
      ]);
    }));

  test('weighs an outcome half once it is over 30 days old', () => {
    const property = fc.property(history(120), fc.nat(60 * DAY), (events, laterMs) => {
      const all = [...steps(events)];
      const { next = NEW_STANDING, now = START } = all.at(-1) ?? {};
      // Those that have dropped off the list age together.
      const then = now + laterMs + (all.length > 50 ? 31 * DAY : 0);
      const weighed = ({ kind, now }) => POINTS[kind] / (then - now > 30 * DAY ? 2 : 1);
      expect(scoreOf(next, then)).toBe(all.reduce((sum, one) => bounded(sum + weighed(one)), 25));
    });
    fc.assert(property, RUNS);
    const scores = [0, 1].map((ms) => scoreOf(after(['complex']), START + 30 * DAY + ms));
    expect(scores).toEqual([28, 26.5]);
  });

  test('has no level above its score, and gains none by waiting', () =>
    always(({ now, next }) => {
      const days = [0, 10, 20, 31, 90].map((day) => now + day * DAY);
      const ranks = days.map((then) => rank(earnedLevel(next, then)));
      const isSound = (one, at) => one <= band(scoreOf(next, days[at])) && !(one > ranks[at - 1]);
      expect(ranks.every(isSound)).toBe(true);
    }, 70));

  test('rises by one level with a success, as soon as the score and the cap allow and no sooner', () => {
    const reached = new Set();
    const property = fc.property(history(120), fc.nat(14), (events, capDays) => {
      let waitsFrom = -Infinity;
      for (const { kind, now, before, next } of steps(events, capDays)) {
        const [from, to] = [before, next].map((one) => rank(earnedLevel(one, now)));
        const isDue =
          POINTS[kind] > 0 && band(scoreOf(next, now)) > from && now - waitsFrom >= capDays * DAY;
        if (kind !== 'critical')
          expect(to).toBe(isDue ? from + 1 : Math.min(from, band(scoreOf(next, now))));
        if (isDue || kind === 'critical') waitsFrom = now;
        reached.add(to);
      }
    });
    fc.assert(property, RUNS);
    expect(reached.size).toBe(4);
  });

  test('loses at least a level to a critical failure, at once', () => {
    always(({ kind, now, before, next }) => {
      if (kind !== 'critical') return;
      const most = Math.max(0, rank(earnedLevel(before, now)) - 1);
      expect(rank(earnedLevel(next, now))).toBeLessThanOrEqual(most);
    });
    const capped = after([...times(30, 'complex'), 'critical']);
    expect([scoreOf(capped, START), capped.level]).toEqual([70, 'SUGGEST']);
  });

  test('counts a plan once, however often and however late it is heard of', () =>
    always(({ n, now, next }) => {
      const again = next.outcomes.find(({ plan_id }) => plan_id === 'p0')?.kind ?? 'simple';
      expect(withOutcome(next, outcome(again, 0, now + n), 7)).toBe(next);
    }));

  test('counts a plan by how it last stood, and an undo for good', () => {
    const scores = [];
    let standing = after(times(10, 'complex'));
    for (const kind of ['failure', 'simple', 'critical', 'simple']) {
      standing = withOutcome(standing, outcome(kind, 99, START), 7);
      scores.push(scoreOf(standing, START));
    }
    expect([scores, standing.outcomes.length]).toEqual([[50, 56, 25, 25], 11]);
  });

  test('has the preferred level as a floor, and is no other domain’s', () => {
    const property = fc.property(history(60), fc.constantFrom(...LEVELS), (events, floor) => {
      const { next = NEW_STANDING, now = START } = [...steps(events)].at(-1) ?? {};
      const atLeast = (level) => LEVELS[Math.max(rank(floor), rank(level))];
      expect(levelsOf({ file_write: next }, floor, now)).toEqual({
        ...eachDomain(() => atLeast('SUGGEST')),
        file_write: atLeast(earnedLevel(next, now)),
      });
    });
    fc.assert(property, RUNS);
  });

  test.each([
    [
      [['failure'], 0],
      { level: 'OBSERVE', trajectory: 'falling', why: 'From 25: 1 failure.' },
      'SUGGEST takes a score of 25: 5 simple successes, or 2 complex ones.',
    ],
    [
      [times(20, 'complex'), 1],
      { level: 'DIRECT', trajectory: 'rising', why: expect.stringContaining('one at a time') },
      'AUTONOMOUS takes one more success. It cannot rise before 2030-01-08 00:00 UTC.',
    ],
    [
      [['critical'], 31, 'DIRECT'],
      {
        ...{ score: 10, level: 'DIRECT', earned_level: 'OBSERVE', trajectory: 'steady' },
        why: expect.stringMatching(/half weight.*undo on 2030-01-01.*holds it at DIRECT/),
      },
      expect.stringContaining('That is 3 rises, at least 7 days apart.'),
    ],
    [
      [times(60, 'simple'), 0, 'AUTONOMOUS'],
      { why: expect.stringMatching(/^After earlier/) },
      null,
    ],
  ])('says why, and what would raise it: %#', ([kinds, day, floor = 'OBSERVE'], view, to_rise) => {
    const terms = { floor, capDays: 7, nowMs: START + day * DAY };
    expect(explainTrust(after(kinds), terms)).toMatchObject({ ...view, to_rise });
  });
});

const LEAF = leaf('a');
const COMMAND = { kind: 'command', run: 'fix' };

function planOf({ profile = 'adaptive', leaves = [LEAF], ...options } = {}, ...facts) {
  const choices = { options: { workers: [COMMAND], ...options }, chosen_profile: profile };
  const files = { levels: [], profiles: [] };
  const config = resolvePlanConfig({ ...choices, action: null, hold: false }, files, null);
  return recordOf(config, ...strategy(leaves), ...facts);
}

describe('the gate', () => {
  const HERE = { root: '/nowhere', home: '/nowhere', realPath: (path) => path, sandbox: 'on' };
  const call = (tool, more) => requests.call(LEAF, { tool, isReadOnly: false, ...more });
  const actionsOf = (record) => ({
    strategy: requests.strategy(record),
    leaf: requests.leaf(LEAF, COMMAND, record.status.config.settings),
    shell: call('shell_exec', { command: 'make' }),
    write: call('file_write'),
    change: requests.change(LEAF, CHANGE),
    deletion: requests.change(LEAF, { ...CHANGE, deletions: ['a'] }),
    apply: requests.apply(record, []),
    message: call('mcp__chat__post'),
    read: call('file_read', { isReadOnly: true }),
    lookup: call('mcp__docs__find', { isReadOnly: true }),
  });
  function askedIn(record, levels) {
    const gate = new Gate(record, HERE, () => levels);
    const actions = Object.entries(actionsOf(record));
    return actions.flatMap(([name, one]) => (gate.judge(one).kind === 'allow' ? [] : name));
  }
  const IN = {
    code_execution: ['strategy', 'leaf', 'shell'],
    file_write: ['write', 'change', 'deletion', 'apply'],
    search_docs: [],
    send_message: ['message'],
  };
  const ASKED = {
    OBSERVE: Object.values(IN).flat(),
    SUGGEST: ['strategy', 'shell', 'write', 'deletion', 'apply', 'message'],
    DIRECT: ['deletion'],
    AUTONOMOUS: [],
  };
  const anyLevels = fc.record(eachDomain(() => fc.constantFrom(...LEVELS)));
  const forAnyLevels = (check) => fc.assert(fc.property(anyLevels, check), RUNS);

  test('asks by the level of each action’s own domain: under adaptive, and in an unasked run', () => {
    const unasked = { ...planOf({ profile: 'auto' }), trigger: { id: 't', unasked: true } };
    const records = [planOf(), unasked];
    forAnyLevels((levels) => {
      const expected = DOMAINS.flatMap((one) =>
        IN[one].filter((name) => ASKED[levels[one]].includes(name)),
      );
      for (const record of records) expect(askedIn(record, levels)).toEqual(expected);
    });
  });

  test.each([
    ['auto', []],
    ['semi-auto', ['deletion']],
    ['supervised', ['strategy', 'apply']],
    ['manual', ['strategy', 'leaf', 'shell', 'write', 'deletion', 'apply', 'message']],
  ])('asks the same under %s, whatever the trust', (profile, expected) => {
    const record = planOf({ profile });
    forAnyLevels((levels) => void expect(askedIn(record, levels)).toEqual(expected));
  });

  test('lifts no guard and no interception, whatever the trust', () => {
    const guards = { denylist: { commands: ['sudo'] }, budget: { max_file_writes: 1 } };
    const record = planOf({ guards });
    const actions = [
      call('shell_exec', { command: 'sudo make' }),
      requests.change(LEAF, { ...CHANGE, writes: 2 }),
      call('shell_exec', { command: 'git push --force' }),
    ];
    forAnyLevels((levels) => {
      const gate = new Gate(record, HERE, () => levels);
      expect(actions.map((one) => gate.judge(one).kind)).toEqual(['halt', 'halt', 'ask']);
    });
  });

  test('counts a tool that only steers its agent in no domain', () => {
    const tools = [
      delegateTool,
      toolSearchTool,
      splitLeafTool,
      rememberTool,
      proposeTool,
      refineTool,
    ];
    const domains = tools.map(({ name }) => call(name, { isReadOnly: true }).domain);
    expect(domains).toEqual(tools.map(() => undefined));
  });

  test('names the tier, with the trust in its reason', () => {
    const tierOf = (request, level, sandbox = 'on') =>
      new Gate(planOf(), { ...HERE, sandbox }, () => eachDomain(() => level)).tierFor(request);
    const { shell, read, message, change } = actionsOf(planOf());
    const onBareNode = { ...shell, sighting: { denied: null, isExposed: true } };
    expect([
      ...[tierOf(shell, 'SUGGEST'), tierOf(shell, 'AUTONOMOUS'), tierOf(shell, 'DIRECT', 'off')],
      ...[onBareNode, read, message, change].map((one) => tierOf(one, 'DIRECT')),
    ]).toMatchObject([
      { tier: 'sandbox', reason: 'At SUGGEST, a process gets the strongest enclosure here.' },
      { tier: 'sandbox', reason: 'At AUTONOMOUS, a process gets the usual enclosure here.' },
      { tier: 'host', reason: expect.stringContaining('turned off') },
      { tier: 'host', reason: expect.stringContaining('No sandbox works') },
      { tier: 'in-process', domain: 'search_docs' },
      { tier: 'server', domain: 'send_message' },
      null,
    ]);
  });

  test('asks about the strategy of a model in the domain that its plans earn trust in', () => {
    const own = { workers: [{ model: 'm' }], validations: [{ run: 'npm test' }] };
    const proposing = planOf(own);
    proposing.status.config.strategy = { validations: [{ run: 'make' }] };
    const records = [planOf(own), planOf({ ...own, steps: { after: 'x' } }), proposing];
    expect(records.map((one) => requests.strategy(one).domain)).toEqual([
      'file_write',
      'code_execution',
      'code_execution',
    ]);
  });

  test('keeps to a project’s own profile that is called adaptive', () => {
    const own = { name: 'adaptive', base: 'manual', overrides: { require_approval_for: [] } };
    expect([isReservedName('adaptive'), resolveProfile('adaptive', [own], 10).root]).toEqual([
      false,
      'manual',
    ]);
  });

  test('a caller needs the right to go to adaptive, or from it to any profile but manual', () => {
    const change = (from, to) => () =>
      checkProfileKept(
        { user: 'ada', rights: [] },
        ...[from, to].map((one) => resolveProfile(one, [], 10)),
      );
    expect(change('adaptive', 'semi-auto')).toThrow('loosen');
    expect(change('semi-auto', 'adaptive')).toThrow('loosen');
    expect(change('adaptive', 'manual')).not.toThrow();
  });
});

describe('a plan counts', () => {
  const RAN = { name: 'x', exit_code: 0, duration_ms: 1, log: null };
  const started = (id) => fact('ATTEMPT_STARTED', { epoch: 1, worker: 0, base: 'base' }, id);
  const passes = (id) => [
    ...[
      started(id),
      fact('TIER_CHOSEN', { domain: 'code_execution' }),
      fact('CHANGE_SUBMITTED', { change: CHANGE }, id),
    ],
    merged('head', id),
  ];
  const fails = (id, kind) => [
    started(id),
    fact('ATTEMPT_FAILED', { failure: { ...FAILURE, kind }, change: null }, id),
    fact('SUBPLAN_FAILED', {}, id),
  ];
  const VALIDATED = fact('VALIDATION_RAN', { ...RAN, stage: 'merge', required: true, retry: 0 });
  const ended = (outcome) => fact('PLAN_TERMINATED', { outcome, reason: null });
  const errored = (code) => fact('PLAN_ERRORED', { reason: { code } });
  const tripped = (guard, action) => [
    fact('GUARD_TRIGGERED', { guard, action }),
    errored('guard_tripped'),
  ];
  const kindsOf = (record) =>
    Object.fromEntries(Array.from(marksOf(record), ([domain, { kind }]) => [domain, kind]));
  const both = (kind) => ({ code_execution: kind, file_write: kind });
  const WRITES_BADLY = { file_write: 'failure' };

  test.each([
    ['that passes', [...passes('a'), VALIDATED, ended('applied')], both('simple')],
    [
      'whose command fails',
      [...fails('a', 'worker'), errored('leaf_failed')],
      { code_execution: 'failure' },
    ],
    ['whose change fails', [...fails('a', 'validation'), errored('nothing_passed')], WRITES_BADLY],
    ['whose result fails', [...passes('a'), errored('final_failed')], WRITES_BADLY],
    ['that breaks an invariant', [...passes('a'), ended('constrained')], WRITES_BADLY],
    ['whose result is rejected', [...passes('a'), errored('rejected')], WRITES_BADLY],
    [
      'that is denied a command',
      tripped('denylist.commands', 'run `x`'),
      { code_execution: 'failure' },
    ],
    ['that is denied a write', tripped('denylist.file_patterns', 'x writes y'), WRITES_BADLY],
    [
      'that is denied a read',
      tripped('denylist.file_patterns', 'call file_read y'),
      { search_docs: 'failure' },
    ],
    ['whose strategy is rejected', [errored('rejected')], {}],
    ['whose machine fails', [...fails('a', 'system'), errored('leaf_failed')], {}],
    ['whose budget runs out', tripped('budget.max_file_writes', 'x'), {}],
    ['that is cancelled', [...passes('a'), ended('cancelled')], {}],
  ])('%s', (_, facts, kinds) => expect(kindsOf(planOf({}, ...facts))).toEqual(kinds));

  test.each([
    [1000, 0, 'applied', both('simple')],
    [10, 1, 'partial', both('simple')],
    [10, 2, 'partial', WRITES_BADLY],
  ])('once, with %i leaves of which %i fail', (amount, failed, outcome, kinds) => {
    const leaves = Array.from({ length: amount }, (_, n) => leaf(`f${n}`));
    const work = leaves.flatMap(({ id }, n) => (n < failed ? fails(id, 'validation') : passes(id)));
    expect(kindsOf(planOf({ leaves }, ...work, VALIDATED, ended(outcome)))).toEqual(kinds);
  });

  test('as complex if its leaves depend on each other, and only if it was validated', () => {
    const leaves = [LEAF, leaf('b', { needs: ['a'] })];
    const record = planOf({ leaves }, ...passes('a'), ...passes('b'), ended('applied'));
    expect(kindsOf(record)).toEqual(both('simple'));
    expect(kindsOf(fold(record, VALIDATED))).toEqual(both('complex'));
  });

  test('against its user and never for them, if nobody asked for it', () => {
    const unasked = (...facts) => kindsOf({ ...planOf({}, ...facts), trigger: { unasked: true } });
    expect(unasked(...passes('a'), ended('applied'))).toEqual({});
    expect(unasked(...passes('a'), errored('final_failed'))).toEqual(WRITES_BADLY);
  });
});
