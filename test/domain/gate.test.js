import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';

import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import { Gate } from '#dist/domain/gate/gate.js';
import { requests } from '#dist/domain/gate/requests.js';
import { foldPlan } from '#dist/domain/records/plan.js';
import { resolvePlanConfig } from '#dist/domain/settings/plan-config.js';
import { realPath } from '#dist/services/machine/real-path.js';

import { scratchFolder } from '../support/project.js';
import { fact, fold, leaf, recordOf, strategy } from '../support/records.js';

const LEAF = leaf('a', { files: ['legacy/a.js'] });
const NOWHERE = { root: '/nowhere/repo', home: '/nowhere/home', realPath, sandbox: 'on' };

function configOf({ global = {}, action = {}, plan = {}, profile = 'auto', allow = [] }) {
  const choices = { options: plan, action: { name: 'x', profile: null, allow, layer: action } };
  const files = { levels: [{ source: 'project', layer: global }], profiles: [] };
  return resolvePlanConfig({ ...choices, chosen_profile: profile, hold: false }, files, null);
}

function gateOf(levels, surroundings) {
  const record = recordOf(configOf(levels), ...strategy([LEAF]));
  return Object.assign(new Gate(record, { ...NOWHERE, ...surroundings }), { plan: record });
}

const shell = (command) => requests.call(LEAF, { tool: 'shell_exec', command });
const read = (path) => requests.call(LEAF, { tool: 'file_read', isReadOnly: true, path });
const denying = (denylist) => ({ global: { guards: { denylist } } });

describe('precedence', () => {
  const LEVELS = ['global', 'action', 'plan', 'subplan', 'tool'];
  /** Settings in which each level states its own guards, beside rules that must not apply. */
  function stating([global, action, plan, subplan, tool], home) {
    const stray = {
      tool_limits: { max_tool_calls_per_subplan: 999 },
      denylist: { lift: ['sudo'] },
    };
    const levels = [global, action, plan].map((guards) => ({ guards: { ...guards } }));
    Object.assign(levels[home].guards, {
      by_path: [
        { paths: ['legacy'], ...subplan },
        { paths: ['other'], ...stray },
      ],
      by_tool: [
        { tools: ['run_command'], ...tool },
        { tools: ['file_read'], ...stray },
      ],
    });
    return { global: levels[0], action: levels[1], plan: levels[2] };
  }
  const perLevel = (arbitrary) => fc.array(arbitrary, { minLength: 5, maxLength: 5 });

  test('the narrowest number wins, wherever its rule is written', () => {
    const limits = perLevel(fc.option(fc.nat(50), { freq: 2 }));
    const property = fc.property(limits, fc.nat(2), (list, home) => {
      const guards = list.map((limit) =>
        limit === null ? {} : { tool_limits: { max_tool_calls_per_subplan: limit } },
      );
      const at = list.findLastIndex((limit) => limit !== null);
      const [limit, level] = at < 0 ? [100, 'global'] : [list[at], LEVELS[at]];
      const judge = (tool_calls) =>
        gateOf(stating(guards, home)).judge({ ...shell('ls'), cost: { tool_calls } });
      expect(judge(limit).kind).toBe('allow');
      expect(judge(limit + 1).violation).toMatchObject({ limit, level });
    });
    fc.assert(property, { seed: 1, numRuns: 150 });
  });

  test('a denial holds until a level that is no wider lifts it', () => {
    const stances = perLevel(fc.constantFrom('silent', 'commands', 'lift'));
    const property = fc.property(stances, fc.nat(2), (list, home) => {
      const guards = list.map((stance) => ({
        denylist: stance === 'silent' ? { commands: ['halt'] } : { [stance]: ['sudo'] },
      }));
      const isDenied = list.findLast((stance) => stance !== 'silent') === 'commands';
      const { kind, violation } = gateOf(stating(guards, home)).judge({
        ...shell('sudo ls'),
        isChosen: false,
      });
      expect(kind).toBe(isDenied ? 'halt' : 'allow');
      if (isDenied)
        expect(violation.level).toBe(
          LEVELS[list.indexOf('commands', list.lastIndexOf('lift') + 1)],
        );
    });
    fc.assert(property, { seed: 1, numRuns: 150 });
  });

  test('a profile comes from the plan, the action, the session or the config, in that order', () => {
    const name = fc.option(fc.constantFrom('manual', 'semi-auto', 'auto', 'supervised'), {
      freq: 2,
    });
    const property = fc.property(name, name, name, name, (...names) => {
      const [plan, action, session, global] = names;
      const layer = global ? { automation: { default_profile: global } } : {};
      const { profile } = resolvePlanConfig(
        { options: {}, action: { profile: action, layer: {} }, chosen_profile: plan },
        { levels: [{ source: 'project', layer }], profiles: [] },
        session,
      );
      const source = ['plan', 'action', 'session'][names.findIndex(Boolean)] ?? 'global';
      expect(profile).toMatchObject({ name: names.find(Boolean) ?? 'semi-auto', source });
    });
    fc.assert(property, { seed: 1, numRuns: 150 });
  });
});

describe('the denylist', () => {
  test.each([
    ['~/.ssh/**', '~/.ssh/id', true],
    ['~/.ssh/**', '../home/.ssh/id', true],
    ['~/.ssh/**', 'keys/id', true],
    ['~/.ssh/**', 'keys/../.ssh/new/file', true],
    ['~/.ssh/**', 'dangling', true],
    ['~/.ssh', '~/.ssh/id', true],
    ['~/.ssh/**', '~/.sshd/id', false],
    ['~/.ssh/**', '.ssh/id', false],
    ['~/.ssh/**', 'loop', false],
    ['~/alias/**', '~/.ssh/id', true],
    ['secrets/**', 'src/../secrets/a', true],
    ['secrets/**', 'src/secrets/a', false],
    ['secrets/**', '/nowhere/secrets/a', false],
    ['.env', 'app/.env', true],
    ['*.pem', '~/a.pem', true],
    ['.env', '.env.example', false],
  ])('%s on %s: %s', (pattern, path, isDenied) => {
    const folder = join(scratchFolder(), '(odd)');
    const [root, home] = [join(folder, 'repo'), join(folder, 'home')];
    mkdirSync(root, { recursive: true });
    mkdirSync(`${home}/.ssh`, { recursive: true });
    symlinkSync('.ssh', `${home}/alias`);
    symlinkSync('../home/.ssh', `${root}/keys`);
    symlinkSync(`${home}/.ssh/missing`, `${root}/dangling`);
    symlinkSync('loop', `${root}/loop`);
    const gate = gateOf(denying({ file_patterns: [pattern] }), { root, home });
    for (const request of [read(path), shell(`cat ${path}`), requests.command(`true > ${path}`)]) {
      expect(gate.judge(request).kind).toBe(isDenied ? 'halt' : 'allow');
    }
  });

  test.each([
    ['run_command', 'shell_exec', 'halt'],
    ['write_file', 'file_edit', 'halt'],
    ['file_edit', 'file_write', 'allow'],
  ])('the tool %s on a call of %s: %s', (entry, tool, kind) => {
    expect(gateOf(denying({ tools: [entry] })).judge(requests.call(LEAF, { tool })).kind).toBe(
      kind,
    );
  });

  test("`shell_exec` is only what an agent chooses, and not the user's own command", () => {
    expect(gateOf(denying({ tools: ['shell_exec'] })).judge(requests.command('ls')).kind).toBe(
      'allow',
    );
  });
});

describe("an agent's command", () => {
  const approve = ({ plan }, approval, more) =>
    fold(
      plan,
      fact('APPROVAL_REQUESTED', approval),
      fact('APPROVAL_ANSWERED', { approvals: [approval.id], approved: true, ...more }),
    );

  test('that is destructive is refused under auto, unless the action allows just that', () => {
    const gate = gateOf({ allow: ['rm -rf build'] });
    expect(gate.judge(shell('rm -fr build')).kind).toBe('allow');
    expect(gate.judge(shell('rm -rf src')).reason).toMatch(
      /^Safety Violation: `rm -rf src` deletes/,
    );
    expect(gate.judge(shell('echo "unclosed')).kind).toBe('refuse');
    expect(gate.judge(requests.command('rm -rf src')).kind).toBe('allow');
  });

  test.each(['manual', 'semi-auto', 'supervised'])(
    'that is destructive is asked about under %s, and the answer holds for it alone',
    (profile) => {
      const gate = gateOf({ profile });
      approve(gate, gate.judge(shell('rm -rf a')).approval);
      expect(['rm -rf a', 'rm -rf b'].map((line) => gate.judge(shell(line)).kind)).toEqual([
        'allow',
        'ask',
      ]);
      approve(gate, gate.judge(shell('rm -rf b')).approval, { alike: true });
      expect(['rm -rf c', 'git push'].map((line) => gate.judge(shell(line)).kind)).toEqual([
        'allow',
        'ask',
      ]);
      approve(gate, gate.judge(shell('git push')).approval, { approved: false, reason: 'not yet' });
      expect(gate.judge(shell('git push'))).toEqual({
        kind: 'refuse',
        reason: expect.stringContaining('not yet'),
      });
    },
  );

  test('that the denylist cannot read is put to no person', () => {
    const gate = gateOf({ profile: 'manual', ...denying({ commands: ['sudo'] }) });
    expect(gate.judge(shell('echo "unclosed')).kind).toBe('refuse');
  });

  test('uses up its approval, and none outlasts the tree', () => {
    const gate = gateOf({ profile: 'manual' });
    for (const end of ['BUDGET_RESERVED', 'STRATEGIZE_STARTED']) {
      approve(gate, gate.judge(shell('git push')).approval);
      const { approval } = gate.judge(shell('git push'));
      fold(gate.plan, fact(end, { tool: 'shell_exec', amounts: {}, approval }));
      expect(gate.judge(shell('git push')).kind).toBe('ask');
    }
  });

  test('stays denied whatever the action allows', () => {
    const gate = gateOf({ allow: ['rm -rf build'], ...denying({ commands: ['rm -rf'] }) });
    expect(gate.judge(shell('rm -rf build')).kind).toBe('halt');
  });

  test.each([
    ['on', 'allow'],
    ['off', 'allow'],
    ['unavailable', 'ask'],
  ])('with the sandbox %s: %s', (sandbox, kind) => {
    const gate = gateOf({}, { sandbox });
    expect([gate.judge(shell('ls')).kind, gate.judge(requests.command('ls')).kind]).toEqual([
      kind,
      'allow',
    ]);
  });

  test('waits under manual, and a read does not', () => {
    const gate = gateOf({ profile: 'manual' });
    expect([gate.judge(shell('ls')).kind, gate.judge(read('a')).kind]).toEqual(['ask', 'allow']);
  });
});

test('the clock charges nothing for a wait, and little for a night after a crash', () => {
  const record = recordOf(configOf({}));
  const NIGHT = 8 * 3600_000;
  const secondsAfter = (...steps) => {
    for (const [timeMs, type] of steps)
      foldPlan(record, { seq: record.seq + 1, timeMs, fact: fact(type, { reason: {} }) });
    return record.metrics.activeMs / 1000;
  };
  expect(
    secondsAfter(
      [0, 'PLAN_ACTIVATED'],
      [5000, 'CLOCK_TICKED'],
      [5000, 'PLAN_SUSPENDED'],
      [NIGHT, 'PLAN_ACTIVATED'],
    ),
  ).toBe(5);
  expect(secondsAfter([2 * NIGHT, 'PLAN_ACTIVATED'])).toBe(35);
  expect(secondsAfter([3 * NIGHT, 'NOTICE'])).toBe(65);
});
