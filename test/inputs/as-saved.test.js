import * as fs from 'node:fs';

import { describe, expect, test } from 'vitest';

import { resolveSettings } from '#dist/domain/settings/layers.js';
import { ConfigFiles } from '#dist/services/config/config-files.js';
import { readEnvFiles } from '#dist/services/config/env-files.js';
import { readTasks } from '#dist/services/config/task-list.js';
import { Tokens } from '#dist/services/config/tokens.js';
import { Repository } from '#dist/services/git/repository.js';
import { recipeFor } from '#dist/services/outside-agents/recipe.js';

import { leavesOf, Project } from '../support/project.js';

const CONFIG = '.cleveragents/config.toml';
const TOKEN = 'a-token-of-some-length';
const SETTINGS = `# Réglages 設定
[steps]
after = """
echo один \\
  two
echo three"""

[guards.budget]
max_llm_tokens = 1_000_000 # généreux
max_llm_cost_usd = 10.00
`;

/** Each file that users write, and how the product reads it. */
const FILES = {
  [CONFIG]: [SETTINGS, (files) => files.level('project')],
  '.cleveragents/actions/a.toml': [
    `action.guide = "guide"\n${SETTINGS}`,
    (files) => files.action('a'),
  ],
  '.cleveragents/profiles/a.toml': [
    '[profile]\ndescription = """\nÉté\n夏"""\n',
    (files) => files.profiles(),
  ],
  guide: ['# Règles\n\nUne.\n', (files) => files.guide('guide')],
  'tasks.jsonl': ['{"id": "é"}\n\n{"id": "b"}\n', (_, path) => readTasks(path)],
  'tasks.TOML': ['[[tasks]]\nprompt = """\né\nb"""\n', (_, path) => readTasks(path)],
  token: [`${TOKEN}\n`, (_, path) => new Tokens(path.replace(/token$/, ''), {}).findOwn()],
};

const crlf = (text) => text.replaceAll('\n', '\r\n');
const utf16 = (text) => Buffer.from(text, 'utf16le');
const READABLE = {
  CRLF: crlf,
  'a BOM': (text) => `\uFEFF${text}`,
  'a BOM and CRLF': (text) => `\uFEFF${crlf(text)}`,
  'mixed line ends': (text) => text.replace('\n', '\r\n'),
};
const UTF16 = [
  (text) => utf16(`\uFEFF${text}`),
  (text) => utf16(`\uFEFF${text}`).swap16(),
  (text) => utf16(text.replace(/[^ -~\n]/g, 'e')),
];

test('a file gives the result of the clean one, or a message that names its encoding', async () => {
  const project = new Project(null);
  const files = new ConfigFiles(project.home, project.root);
  for (const [path, [clean, read]] of Object.entries(FILES)) {
    const readAs = (content) => {
      project.write({ [path]: content });
      return read(files, project.path(path));
    };
    const expected = await readAs(clean);
    for (const [how, save] of Object.entries(READABLE)) {
      expect(await readAs(save(clean)), `${path} with ${how}`).toEqual(expected);
    }
    for (const save of UTF16) await expect(readAs(save(clean))).rejects.toThrow('it is UTF-16');
    await expect(readAs(Buffer.from('\n\n# clé', 'latin1'))).rejects.toThrow('line 3 is not UTF-8');
  }
});

test('the secrets of a .env file are known in any encoding', async () => {
  const project = new Project(null);
  const text = 'API_KEY=secret\n# clé\nOTHER=two\n';
  const saved = [
    ...Object.values(READABLE),
    ...UTF16.slice(0, 2),
    (all) => Buffer.from(all, 'latin1'),
  ];
  project.write(Object.fromEntries(saved.map((save, at) => [`.env.${at}`, save(text)])));
  expect(await readEnvFiles(project.root, [])).toEqual(
    saved.map(() => ({ API_KEY: 'secret', OTHER: 'two' })),
  );
});

test('AGENTS.md is read in UTF-16 too, and a binary file is not', async () => {
  const project = new Project({ 'AGENTS.md': utf16('\uFEFFRègles'), binary: 'a\0b' });
  const repository = await Repository.open(project.root, project.env);
  expect(await repository.readTexts(project.base, ['AGENTS.md', 'binary'], 100)).toEqual([
    'Règles',
    null,
  ]);
});

test.each([
  ['description = “quoted”', /"“" \(U\+201C\) outside quotes/],
  ['a\u00A0= 1', /U\+00A0/],
  ['[ｓcope]', /U\+FF53/],
  ['guide = "docs\\style.md"', /single quotes/],
  ['a = "é" b # é', /^Correct the file/],
])('the hint for %j names what the eye passes over', async (line, hint) => {
  const { runtime } = new Project({ [CONFIG]: `# é\n${line}\n` });
  await expect(runtime.config.show()).rejects.toMatchObject({
    message: expect.stringContaining('line 2'),
    hint: expect.stringMatching(hint),
  });
});

describe('config set', () => {
  test.each(Object.entries(READABLE))(
    'changes only the value in a file with %s',
    async (how, save) => {
      const project = new Project(null);
      project.write({ [CONFIG]: save(SETTINGS) });
      await project.runtime.config.set('guards.budget.max_llm_cost_usd', '12.5');
      const whole = how === 'mixed line ends' ? SETTINGS : save(SETTINGS);
      expect(project.read(CONFIG)).toBe(whole.replace('10.00', '12.5'));
    },
  );

  test("takes a list's entry out with its own comments, and leaves those that follow", async () => {
    const entry = (name) =>
      `\n# Why ${name}\n[[invariants]]\nname = "${name}"\n# How\ntext = "Be ${name}" # So\n`;
    const file = (a, b) => `# Top\n${a}\n# Free\n${b}\n# Scope\n[scope]\norder = "none"\n# End\n`;
    const project = new Project({ [CONFIG]: file(entry('a'), entry('b')) });
    await project.runtime.invariants.remove('b');
    expect(project.read(CONFIG)).toBe(file(entry('a'), ''));
    project.write({ [CONFIG]: file(entry('a'), entry('b')) });
    await project.runtime.invariants.remove('a');
    expect(project.read(CONFIG)).toBe(file('', entry('b')));
    await project.runtime.invariants.remove('b');
    expect(project.read(CONFIG)).toBe(file('', ''));
  });

  test('keeps a link and a mode', async () => {
    const project = new Project({ shared: SETTINGS, '.cleveragents/other': '' });
    fs.chmodSync(project.path('shared'), 0o600);
    fs.symlinkSync('../shared', project.path(CONFIG));
    await project.runtime.config.set('scope.order', 'none');
    expect(project.read('shared')).toContain('order = "none"');
    expect(fs.statSync(project.path('shared')).mode & 0o777).toBe(0o600);
  });

  test.each([
    [utf16(`\uFEFF${SETTINGS}`), /UTF-16/],
    ['[guards.budget]\nmax_llm_cost_usd = inf\n', /Cannot edit/],
  ])('leaves a file that it cannot keep whole: %#', async (content, message) => {
    const project = new Project({ [CONFIG]: content });
    await expect(project.runtime.config.set('scope.order', 'none')).rejects.toThrow(message);
    expect(project.read(CONFIG, null)).toEqual(Buffer.from(content));
  });
});

describe('a name in another case or Unicode form', () => {
  const NAME = 'Café-Straße';
  const SPELLINGS = [NAME, NAME.normalize('NFD'), 'café-straße', 'CAFÉ-STRASSE'];

  test('finds the action, the profile and the resource', async () => {
    const project = new Project({
      [`.cleveragents/actions/${NAME}.TOML`]: 'action.profile = "CAFÉ-straße"',
      [`.cleveragents/profiles/${NAME}.Toml`]: '[profile]\nname = "café-straße"\nbase = "Manual"',
    });
    const { runtime } = project;
    await runtime.resources.add(NAME, '.');
    for (const name of SPELLINGS) {
      expect(await runtime.actions.show(name)).toMatchObject({ name: NAME });
      expect(await runtime.profiles.show(name)).toMatchObject({ name: NAME, root: 'manual' });
      expect(await runtime.plans.create('Goal', { action: name, resource: name })).toMatchObject({
        profile: { name: NAME, source: 'action' },
      });
    }
    await expect(runtime.actions.create(NAME)).rejects.toThrow(`"${NAME}" exists already`);
    await runtime.resources.remove(SPELLINGS.at(-1));
    expect(await runtime.resources.list()).toEqual([]);
  });

  test.each(SPELLINGS)('%s finds the table of a model and of an agent', (name) => {
    const layer = {
      ...{ models: { [NAME]: {} }, agents: { [NAME]: {} }, strategy: { model: name } },
      workers: [{ model: name }, { agent: name }, { model: 'openai/Other' }],
    };
    expect(resolveSettings([{ source: 'plan', layer }])).toMatchObject({
      workers: [{ model: NAME }, { agent: NAME }, { model: 'openai/Other' }],
      strategy: { model: NAME },
    });
  });

  test('takes nothing away from a name that needs no table', () => {
    const layer = {
      models: { 'OpenAI/GPT-5': {} },
      agents: { Claude: { env: ['MINE'] } },
      workers: [{ model: 'openai/gpt-5' }, { agent: 'claude' }],
    };
    const { workers, agents } = resolveSettings([{ source: 'plan', layer }]);
    expect(workers[0].model).toBe('openai/gpt-5');
    expect(recipeFor(workers[1].agent, agents)).toMatchObject({
      command: recipeFor('claude', {}).command,
      env: expect.arrayContaining(['MINE']),
    });
  });

  describe.runIf(process.platform === 'linux')('where the file system tells them apart', () => {
    test('can be a second one, and is then not guessed at', async () => {
      const { runtime } = new Project();
      for (const name of ['fix', 'Fix']) {
        await runtime.actions.create(name);
        await runtime.resources.add(name, '.');
      }
      expect(await runtime.resources.list()).toMatchObject([{ name: 'Fix' }, { name: 'fix' }]);
      expect(await runtime.actions.show('Fix')).toMatchObject({ name: 'Fix' });
      await expect(runtime.actions.show('FIX')).rejects.toMatchObject({
        hint: 'There are: Fix, fix.',
      });
    });

    test.each([
      ['.cleveragents/Config.TOML', {}, /Config.TOML differs in letter case from "config.toml"/],
      ['.CleverAgents/config.toml', {}, /CleverAgents differs in letter case/],
      ['.cleveragents/Profiles/a.toml', {}, /Profiles differs in letter case/],
      ['../home/Config.toml', {}, /home\/Config.toml differs/],
      ['tâches'.normalize('NFD'), { scope: { tasks: 'tâches' } }, /differs in Unicode form/],
    ])('%s is not passed over', async (path, settings, message) => {
      const project = new Project();
      fs.rmSync(`${project.home}/config.toml`);
      project.write({ [path]: '' });
      await expect(project.runtime.plans.dryRun('Goal', { settings })).rejects.toThrow(message);
    });

    test('a glob and a task match a path in either form, and one in another case says so', async () => {
      const [composed, apart] = ['é/été.js', 'à/là.js'.normalize('NFD')];
      const project = new Project({ [composed]: '', [apart]: '', 'B.js': '' });
      const filesOf = async (scope) =>
        leavesOf(await project.runtime.plans.dryRun('Goal', { settings: { scope } }))
          .flatMap(({ files }) => files)
          .sort();
      const others = ['é/*'.normalize('NFD'), 'à/là.js'];
      expect(await filesOf({ include: others })).toEqual([apart, composed]);
      expect(await filesOf({ protect: others })).toEqual(['B.js']);
      const tasks = [
        { id: 'é', inputs: others },
        { id: 'b', needs: 'é'.normalize('NFD') },
      ];
      project.write({ tasks: tasks.map((task) => JSON.stringify(task)).join('\n') });
      expect(await filesOf({ tasks: 'tasks' })).toEqual([apart, composed]);
      await expect(filesOf({ include: ['b.JS'] })).rejects.toMatchObject({
        hint: expect.stringMatching(/^Letter case counts.* B\.js$/),
      });
    });
  });
});
