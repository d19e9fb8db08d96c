import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';

import { describe, expect, inject, onTestFinished, test } from 'vitest';

import { PRODUCT } from '#dist/domain/product.js';
import { sandboxSchema } from '#dist/domain/settings/sandbox.js';
import { acpAgents } from '#dist/services/outside-agents/acp-agents.js';
import { permissionFor } from '#dist/services/outside-agents/permission.js';
import { MAX_PIECES, MAX_TEXT_CHARACTERS } from '#dist/services/outside-agents/progress.js';
import { localSandbox } from '#dist/services/sandbox/local-sandbox.js';
import { localShell } from '#dist/services/shell/local-shell.js';

import { scripted } from '../support/acp-script.js';
import { plant } from '../support/decoys.js';
import { scratchFolder } from '../support/project.js';
import { survivorsOf } from '../support/survivors.js';

const hasSandbox = !inject('missing').includes('sandbox');

/** A home, a temporary folder and a workspace, with the real sandbox around the workspace. */
async function setUp({ mode = 'auto', env: more, startSeconds } = {}) {
  const root = scratchFolder();
  const [home, path, temporary] = ['home', 'workspace', 'tmp'].map((name) => join(root, name));
  for (const folder of [home, path, temporary]) fs.mkdirSync(folder);
  const env = { PATH: process.env.PATH, HOME: home, TMPDIR: temporary, ...more };
  const git = {
    cwd: join(root, 'checkout'),
    text: async () => join(root, 'checkout/.git'),
    find: async () => null,
  };
  const enclosure = await localSandbox(join(root, 'product'), env).open(
    { root: git.cwd, git },
    sandboxSchema.parse({ mode }),
  );
  const place = { path, env, launcher: [], enclosure, variables: { SCRATCH: root } };
  const stop = new AbortController();
  const open = acpAgents(localShell, env, startSeconds);
  const [progress, asked] = [[], []];
  return {
    ...{ root, home, path, temporary, place, stop, open, progress, asked },
    check: async (table, name = 'own') =>
      (await open(name, table ? { [name]: table } : {})).check(place, stop.signal),
    async run(table, { name = 'own', tables, permit = () => true } = {}) {
      const agent = await open(name, { ...tables, [name]: table });
      return agent.run({
        ...{ place, prompt: 'The task', signal: stop.signal },
        onProgress: (piece) => progress.push(piece),
        permit: async (permission) => (asked.push(permission), permit(permission)),
      });
    },
  };
}

test('a turn: only "once" is ever picked, and the progress comes in whole pieces', async () => {
  const { run, path, progress, asked } = await setUp();
  const table = scripted(async ({ say, update, ask, write, run, request, heard, prompt }) => {
    console.log('A banner that is no JSON');
    update('agent_thought_chunk', { content: { type: 'text', text: prompt } });
    for (const chunk of ['I will\n', 'write.']) say(chunk);
    update('plan', { entries: [{ content: 'Write', priority: 'high', status: 'pending' }] });
    await write('a.txt', 'new');
    await run('touch refused');
    update('tool_call', { toolCallId: '1', kind: 'execute', title: 'List', rawInput: {} });
    update('tool_call_update', { toolCallId: '1', title: null, rawInput: { command: 'ls' } });
    const answers = [
      await ask({ toolCallId: '1' }),
      await ask({}, ['allow_always', 'reject_once']),
      await ask({ title: 'refused' }, ['allow_once', 'reject_always']),
      (await request('fs/read_text_file', { path: '/etc/passwd' })).error.code,
      heard.initialize.clientCapabilities.terminal,
    ];
    const content = [{ type: 'content', content: { type: 'text', text: 'a.txt' } }];
    update('tool_call_update', { toolCallId: '1', status: 'completed', content });
    say(answers.join());
  });
  const end = await run(table, { permit: ({ title }) => !title.includes('refused') });
  expect(end).toEqual({ kind: 'done', said: 'allow_once,reject_once,cancelled,-32601,false' });
  expect(fs.readdirSync(path)).toEqual(['a.txt']);
  expect(asked).toMatchObject([
    { tool: 'file_write', writes: ['a.txt'] },
    { tool: 'shell_exec', command: 'touch refused' },
    { tool: 'shell_exec', command: 'ls', title: 'List' },
    { tool: 'other', isDestructive: true },
  ]);
  expect(progress.slice(0, 4)).toEqual([
    { kind: 'thought', title: 'The task', text: 'The task' },
    { kind: 'message', title: 'I will write.', text: 'I will\nwrite.' },
    { kind: 'plan', title: '0 of 1 steps done', text: '[pending] Write' },
    { kind: 'tool', title: 'completed: List', text: 'a.txt' },
  ]);
});

test('an agent with options and no modes is put in its mode, and a new id is a new message', async () => {
  const { run, progress } = await setUp();
  const open = () => {
    const options = ['reckless', 'default'].map((value) => ({ value, name: value }));
    const option = { id: 'care', name: 'Care', category: 'mode', type: 'select', options };
    return { sessionId: 's', configOptions: [{ ...option, currentValue: 'reckless' }] };
  };
  const turn = ({ update, heard }) => {
    const { configId, value } = heard['session/set_config_option'];
    const chunks = [
      ['a', heard.initialize.clientInfo.name],
      ['b', configId],
      ['b', `=${value}`],
    ];
    for (const [messageId, text] of chunks)
      update('agent_message_chunk', { messageId, content: { type: 'text', text } });
  };
  const { said } = await run(scripted(turn, { open }), { name: 'claude' });
  expect([progress[0].text, said]).toEqual([PRODUCT.name, 'care=default']);
});

test('progress is bounded in size and number, and the last message still arrives', async () => {
  const { run, progress } = await setUp();
  const end = await run(
    scripted(({ say, update }) => {
      for (let n = 0; n < 30; n++) say('x'.repeat(1000));
      for (let n = 0; n < 900; n++)
        update('tool_call', {
          toolCallId: `${n}`,
          title: 'T',
          status: n % 2 ? 'failed' : 'pending',
        });
      say('The end');
    }),
  );
  expect(end.said).toBe('The end');
  expect([progress.length, progress[0].text.length]).toEqual([MAX_PIECES, MAX_TEXT_CHARACTERS]);
  expect(progress.at(-1).title).toMatch(/left out/);
});

test.for(['auto', 'none'])(
  'with sandbox.mode %s, it has its own credentials alone',
  async (mode) => {
    const server = createServer((_, response) => response.end('reached'));
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    onTestFinished(() => server.close());
    const foreign = [
      'OPENAI_API_KEY',
      'GITHUB_TOKEN',
      'CLAUDE_CONFIG_DIR',
      'OTHERS',
      'XDG_DATA_HOME',
    ];
    const env = {
      ...Object.fromEntries(foreign.map((name) => [name, 'foreign'])),
      ANTHROPIC_API_KEY: 'decoy-of-claude',
      ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}`,
      EXTRA: "it's $mine",
    };
    const { run, home, temporary } = await setUp({ mode, env });
    const login = '.claude/.credentials.json';
    plant(home, { [login]: 'login', '.codex/auth.json': '', '.own/a': '', '.rustup/a': '' });
    const turn = async ({ say, sh, heard }) => {
      const { env } = process;
      const seen = {
        foreign: Object.keys(env).filter((name) => env[name] === 'foreign'),
        own: [env.ANTHROPIC_API_KEY, env.EXTRA, env.DISABLE_TELEMETRY],
        home: sh('ls -A ~; cat ~/.claude/.cred*; echo new > ~/.claude/.credentials.json'),
        network: await (await fetch(env.ANTHROPIC_BASE_URL)).text(),
        mode: heard['session/set_mode'].modeId,
      };
      say(JSON.stringify(seen));
    };
    const table = scripted(turn, { env: ['EXTRA'], credentials: ['~/.own', '~/.absent'] });
    const tables = { other: { env: ['OTHERS'] } };
    const { said } = await run(table, { name: 'claude-code', tables });
    expect(JSON.parse(said)).toEqual({
      foreign: [],
      own: ['[withheld: ANTHROPIC_API_KEY]', "it's $mine", '1'],
      home: '.claude\n.own\n.rustup\nlogin',
      network: 'reached',
      mode: 'default',
    });
    expect(fs.readFileSync(join(home, login), 'utf8')).toBe('login');
    expect([fs.readdirSync(temporary), fs.readdirSync(join(home, '.rustup'))]).toEqual([[], ['a']]);
  },
);

test.for([
  ['codex', '.codex/config.toml', 'openai_base_url = "http://127.0.0.1:9/v1"'],
  ['gemini-cli', '.gemini/settings.json', '"selectedType":"oauth-personal"'],
  ['opencode', '.config/opencode/config.json', '"share":"disabled"'],
])('the preset %s gets its settings as a file', async ([name, FILE, text]) => {
  const { run, home } = await setUp({ env: { OPENAI_BASE_URL: 'http://127.0.0.1:9/v1' } });
  plant(home, { '.gemini/oauth_creds.json': '{}' });
  const table = scripted(({ say, sh }) => say(sh('cat ~/"$FILE"')), { variables: { FILE } });
  expect((await run(table, { name })).said).toContain(text);
});

test.runIf(hasSandbox)('it sees its packages, and not the folder around them', async () => {
  const { run, root } = await setUp();
  const table = scripted(({ say, sh }) => say(sh('cd "$SCRATCH/prefix"; ls; ls node_modules')));
  plant(root, {
    'prefix/node_modules/agent/start': '#!/bin/sh\nexec "$@"',
    'prefix/node_modules/beside/index.js': '',
    'prefix/private': '',
  });
  fs.symlinkSync('prefix/node_modules/agent/start', join(root, 'link'));
  const { said } = await run({ ...table, command: [join(root, 'link'), ...table.command] });
  expect(said).toBe('node_modules\nagent\nbeside\n');
});

test('the copies that a killed host left behind are removed', async () => {
  const { check, temporary } = await setUp();
  const [dead, live] = [spawnSync('true').pid, process.pid].map((pid) => `agents-home-${pid}-x`);
  plant(temporary, { [`${dead}/login`]: '', [`${live}/login`]: '' });
  await check(scripted());
  expect(fs.readdirSync(temporary)).toEqual([live]);
});

describe('what goes wrong', () => {
  test('an unknown name, a missing program, and credentials outside the home', async () => {
    const { open, check, run, root } = await setUp();
    await expect(open('constructor', {})).rejects.toMatchObject({
      hint: 'Use one of claude, codex, gemini, opencode, or give [agents.constructor] a command.',
    });
    await expect(check({ command: ['no-such-codex'] }, 'codex')).rejects.toMatchObject({
      code: 'bad_input',
      hint: 'Install it with: npm install --global @agentclientprotocol/codex-acp',
    });
    expect(await run({ command: ['/no/such'] })).toMatchObject({ kind: 'blocked' });
    expect((await run({ command: ['./absent'] })).message).toMatch('exit code 127');
    plant(root, { outside: '' });
    await expect(check(scripted(null, { credentials: ['~/../outside'] }))).rejects.toThrow(
      'not in your home',
    );
  });

  test('a missing login fails the check, and an empty account or a rate limit blocks a turn', async () => {
    const { check, run } = await setUp();
    const open = () => Promise.reject({ code: -32000, message: 'Who are you?' });
    await expect(check(scripted(null, { open }), 'claude')).rejects.toMatchObject({
      message: 'The agent claude cannot use its account: Who are you?',
      hint: expect.stringContaining('ANTHROPIC_API_KEY'),
    });
    const broke = () => Promise.reject({ message: 'Internal', data: 'Credit balance is too low' });
    expect(await run(scripted(broke))).toMatchObject({ kind: 'blocked' });
    const limited = () => Promise.reject({ message: 'Internal', data: 'API Error: 429' });
    expect(await run(scripted(limited))).toMatchObject({
      kind: 'blocked',
      hint: expect.stringContaining('--parallel'),
    });
  });

  test.for([
    ['an error', () => Promise.reject(new Error('Overloaded')), 'failed: Overloaded', ''],
    ['a crash', () => (console.error('Bang'), process.exit(3)), 'exit code 3', 'Bang'],
    ['a limit', () => 'max_tokens', 'its limit of tokens', ''],
    ['a cancel of its own', () => 'cancelled', 'cancelled its own turn', ''],
  ])('%s fails the turn', async ([, turn, message, output]) => {
    const end = await (await setUp()).run(scripted(turn));
    expect(end).toEqual({ kind: 'failed', message: expect.stringContaining(message), output });
  });

  test('a program that does not speak the protocol', async () => {
    const { check } = await setUp();
    const shell = (script) => check({ command: ['sh', '-c', script] });
    await expect(shell('echo Usage: agent; exit 2')).rejects.toThrow(/code 2.*\nUsage: agent/);
    await expect(shell('cat /dev/zero')).rejects.toThrow(/byte limit|unread/);
    const start = () => ({ protocolVersion: 7 });
    await expect(check(scripted(null, { start }))).rejects.toThrow('version 7');
  });

  test('a hang at the start is bounded, and can be stopped', async () => {
    const silent = { command: ['sleep', '600'] };
    const impatient = await setUp({ startSeconds: 0.1 });
    await expect(impatient.check(silent)).rejects.toThrow('within 0.1 s');
    const { check, run, stop } = await setUp();
    setTimeout(() => stop.abort(), 100);
    await expect(check(silent)).rejects.toMatchObject({ code: 'interrupted' });
    expect(await run(silent)).toEqual({ kind: 'stopped' });
  });

  test('a gate that fails allows nothing', async () => {
    const { run, path } = await setUp();
    const permit = () => Promise.reject(new Error('The journal is full'));
    const end = await run(
      scripted(({ write }) => write('a', '')),
      { permit },
    );
    expect([end.message, fs.readdirSync(path)]).toEqual([expect.stringMatching('is full'), []]);
  });
});

test('an agent that takes a refusal for a cancel is told to go on, ten times at most', async () => {
  const { run, asked } = await setUp();
  const end = await run(
    scripted(async ({ run }) => (await run('false'), 'cancelled')),
    { permit: () => false },
  );
  expect([end.kind, asked.length]).toEqual(['failed', 11]);
});

test('a stop cancels the turn and ends its processes, even if the agent goes on', async () => {
  const { run, stop, path, root, asked } = await setUp();
  const table = scripted(async ({ sh, write, cancelled }) => {
    sh(`sleep 600 >/dev/null 2>&1 & echo $! ${process.pid} > pids`);
    await write('late', '');
    await cancelled;
    await write('later', '');
    await new Promise(() => {});
  });
  expect(await run(table, { permit: () => (stop.abort(), true) })).toEqual({ kind: 'stopped' });
  const pids = fs.readFileSync(join(path, 'pids'), 'utf8').split(' ').map(Number);
  expect([fs.readdirSync(path), asked.length]).toEqual([['pids'], 1]);
  await expect.poll(() => survivorsOf(pids, `SCRATCH=${root}`), { timeout: 60_000 }).toEqual([]);
});

test('a plain line has no placeholders', async () => {
  const { place, stop } = await setUp();
  const run = await localShell.runLine('echo {file}; exit 3', { place, signal: stop.signal });
  expect(run).toMatchObject({ exitCode: 3, output: '{file}\n' });
});

describe('a request in the words of the gate', () => {
  const at = (...paths) => paths.map((path) => ({ path }));
  const diff = (fields) => [{ type: 'diff', path: '/w.1/a', oldText: 'x', newText: '', ...fields }];
  const execute = (rawInput) => ({ kind: 'execute', title: 'Run it', rawInput });

  test.for([
    [execute({ command: 'cat /w.1/a /w.12/b' }), { command: 'cat ./a /w.12/b', paths: ['a'] }],
    [execute({ command: 'ls', cwd: '/w.1' }), { command: 'ls', writes: [] }],
    [execute({ command: 'ls', workdir: 'a b' }), { command: "cd 'a b' && ls" }],
    [execute({ command: ['sh', '-c', 'a; b'] }), { command: "sh -c 'a; b'" }],
    [execute('words'), { tool: 'other', isDestructive: true, detail: { input: 'words' } }],
    [
      { kind: 'read', locations: at('/w.1/../key', '~/key') },
      { tool: 'file_read', isReadOnly: true, paths: ['/key', '~/key'], writes: [] },
    ],
    [{ kind: 'search', name: 'Glob' }, { tool: 'file_list' }],
    [
      { kind: 'search', rawInput: { path: '/w.1' } },
      { tool: 'file_search', paths: ['.'] },
    ],
    [
      { kind: 'edit', content: diff() },
      { tool: 'file_edit', writes: ['a'], detail: [{ path: './a', oldText: 'x', newText: '' }] },
    ],
    [{ kind: 'edit', content: diff({ _meta: { kind: 'delete' } }) }, { tool: 'file_delete' }],
    [
      { kind: 'edit', rawInput: { files: [{ filePath: '/w.1/a', movePath: '/w.1/b' }] } },
      { writes: ['a', 'b'] },
    ],
    [{ kind: 'edit' }, { tool: 'other', isDestructive: true }],
    [
      { kind: 'delete', locations: at('a') },
      { tool: 'file_delete', isDestructive: true },
    ],
    [{ kind: 'move', locations: at('a', 'b') }, { writes: ['a', 'b'] }],
    [{ kind: 'fetch' }, { tool: 'other', isReadOnly: false, isDestructive: false }],
    [{ locations: at('a') }, { tool: 'other', isDestructive: true }],
  ])('%j', ([call, expected]) => {
    expect(permissionFor(call, { workspace: '/w.1' })).toMatchObject(expected);
  });

  test('Gemini CLI has the line in the title', () => {
    const asker = { workspace: '/w', isLineInTitle: true };
    expect(permissionFor({ kind: 'execute', title: 'a\nb' }, asker).command).toBe('a\nb');
  });
});
