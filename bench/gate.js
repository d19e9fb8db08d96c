// Times single decisions of the gate, each on a command line that it has not seen: node bench/gate.js
import { homedir } from 'node:os';

import { Gate } from '#dist/domain/gate/gate.js';
import { requests } from '#dist/domain/gate/requests.js';
import { newPlanRecord } from '#dist/domain/records/plan.js';
import { resolvePlanConfig } from '#dist/domain/settings/plan-config.js';
import { realPath } from '#dist/services/machine/real-path.js';

const DECISIONS = 50_000;

const guards = {
  denylist: {
    tools: ['file_delete'],
    commands: ['rm -rf', 'sudo', 'chmod 777'],
    file_patterns: ['/etc/**', '/sys/**', '~/.ssh/**'],
  },
  by_path: [{ paths: ['src/cli/**'], tool_limits: { max_tool_calls_per_subplan: 50 } }],
  by_tool: [{ tools: ['shell_exec'], tool_limits: { max_tool_calls_per_plan: 500 } }],
};
const strategy = {
  tools: ['file_read', 'file_write', 'shell_exec'],
  operations: ['create', 'modify'],
};
const invariants = [
  { name: 'no eval', forbid: '\\beval\\(' },
  { name: 'no suppressions', forbid: '@ts-(ignore|nocheck)|eslint-disable', paths: ['src/**'] },
  { name: 'no keys', forbid: '-----BEGIN [A-Z ]*PRIVATE KEY' },
  { name: 'vendored', forbid_paths: ['vendor/**', '**/*.min.js'] },
  { name: 'locked', forbid_paths: ['package-lock.json'] },
];
const choices = {
  options: { guards, strategy, invariants },
  action: null,
  chosen_profile: 'semi-auto',
  hold: false,
};
const config = resolvePlanConfig(choices, { levels: [], profiles: [] }, null);
const record = newPlanRecord('plan', {
  seq: 1,
  timeMs: 0,
  fact: { type: 'PLAN_CREATED', data: { config } },
});
const gate = new Gate(record, {
  root: realPath(process.cwd()),
  home: homedir(),
  realPath,
  sandbox: 'on',
});

const shell = (leaf, command) => requests.call(leaf, { tool: 'shell_exec', command });

/** An edit that adds 100 lines, and then `last`. */
function edit(leaf, path, last) {
  const texts = [
    ...Array.from({ length: 100 }, (_, n) => `  const value${n} = evaluate(${n}, '${path}');`),
    last,
  ];
  const additions = [{ path, lines: texts.map((text) => ({ number: null, text })) }];
  return { ...requests.call(leaf, { tool: 'file_edit', path }), writes: [path], additions };
}

/** Each action with the verdict that it has to get. */
const ACTIONS = [
  [
    'allow',
    (leaf) =>
      requests.leaf(
        leaf,
        { kind: 'command', run: 'npx lebab --replace {file} -t let' },
        config.settings,
      ),
  ],
  ['allow', (leaf, path) => requests.call(leaf, { tool: 'file_read', isReadOnly: true, path })],
  ['allow', (leaf, path) => edit(leaf, path, '}')],
  ['refuse', (leaf, path) => edit(leaf, path, 'eval(text);')],
  ['refuse', (leaf, path) => requests.call(leaf, { tool: 'file_search', isReadOnly: true, path })],
  ['allow', (leaf, path) => shell(leaf, `npx vitest run ${path} 2>&1 | tail -20`)],
  ['allow', (leaf, path) => shell(leaf, `grep -n "rm -rf" ${path}`)],
  ['ask', (leaf) => shell(leaf, `git -C . push --force origin ${leaf.id}`)],
  ['halt', (leaf, path) => shell(leaf, `env CI=1 sh -c 'rm -r -f ${path}'`)],
];

const micros = Array.from({ length: DECISIONS }, (_, n) => {
  const path = `src/${n % 2 ? 'domain' : 'cli'}/file-${n}.js`;
  const leaf = { id: `leaf-${n}`, title: path, files: [path], products: [], step: null };
  const [expected, action] = ACTIONS[n % ACTIONS.length];
  const request = action(leaf, path);
  const startMs = performance.now();
  const { kind } = gate.judge(request);
  const elapsed = (performance.now() - startMs) * 1000;
  if (kind !== expected) throw new Error(`"${request.summary}" got ${kind}, and not ${expected}`);
  return elapsed;
}).sort((a, b) => a - b);

const at = (share) => micros[Math.floor(share * DECISIONS)].toFixed(0);
console.log(`${DECISIONS} gate decisions: median ${at(0.5)} µs, p99 ${at(0.99)} µs`);
