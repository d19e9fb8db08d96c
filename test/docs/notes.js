// What a page takes for granted. A key is the start of a command or a block, or "```LANG", and a
// note may have:
//
//   before(scene)                 sets the scene, and its `words` for the placeholders
//   code, prints                  the exit code if it is not 0, and a pattern for the output
//   after(scene, stdout, stderr)  checks the effect of a command, or uses a file
//   listens, more                 for an `agents` that stays: what it says when ready; more arguments
//   meanwhile(scene, result)      acts while the command runs
//   sampleOf(scene)               resolves to the output of which the block is a sample
//   run(scene, text)              takes the place of all that is done by default
//   needs                         a program of test/support/programs.js
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { connect } from 'nats';
import { expect, onTestFinished } from 'vitest';

import { scripted } from '../support/acp-script.js';
import { Calendar, DAY } from '../support/habits.js';
import {
  AGENTS,
  EDIT,
  GATE,
  leavesOf,
  scratchFolder,
  stopAtEnd,
  until,
} from '../support/project.js';
import { COMPILE, stumbling } from '../support/memory.js';
import { addModel, EDITS, inTurn, propose, withStrategist } from '../support/scripted.js';

const SERVER = 'http://127.0.0.1:7420';
const APPLIED = /^Applied /m;
const KEEP_GOING = { execution: { fail_fast: false } };

const ready = (scene) => scene.plan(EDIT, { apply: false });
const applied = (scene) => scene.plan();
/** Two leaves ask whether they may delete their file. */
const asking = (scene) =>
  scene.plan('rm {file}', { settings: { ...KEEP_GOING, scope: { include: ['lib/*.js'] } } });
const nextQuestion = async (scene) => scene.about(await scene.runtime.plans.show(scene.words.ID));
const stdoutOf = async (scene, ...args) => (await scene.agents(...args)).stdout;
const strategist = (scene) =>
  scene.addAnthropic(withStrategist(inTurn(propose({ scope: { include: ['src/legacy/**'] } }))));

/** Every file of `lib/` fails, by one cause. */
async function failed(scene) {
  const { causes } = await scene.plan('echo "Error: no class" >&2; false', {
    settings: KEEP_GOING,
  });
  scene.words['cause-938926'] = causes[0].id;
}

/** Three requests, each after a commit to `schema/`, and then one more commit. */
async function dueTrigger(scene) {
  const calendar = new Calendar(Date.now() - 6 * DAY);
  const { plans, triggers } = scene.newRuntime({ now: calendar.now });
  const settings = { scope: { include: ['README.md'] }, workers: [{ run: 'date >> {file}' }] };
  for (calendar.day of [0, 1, 5]) {
    scene.commit({ [`schema/${calendar.day}`]: '' });
    await plans.run('Regenerate', { settings });
  }
  scene.commit({ 'schema/new': '' });
  const { id } = (await triggers.list()).find(({ action }) => action.goal === 'Regenerate');
  Object.assign(scene.words, { '4e2b': id, '/home/ada/shop': scene.root });
}

/** Runs a block of JavaScript that takes `given` for granted. */
function evaluate(source, given) {
  const scope = {
    ...given,
    async connect(options) {
      const client = await connect(options);
      onTestFinished(() => client.close());
      return client;
    },
  };
  const body = source.replace("import { connect } from 'nats';", '');
  const run = new Function(...Object.keys(scope), `return (async () => {${body}\n})()`);
  return run(...Object.values(scope));
}

/** An event is published a moment after it is stored. */
function noMessage(error) {
  if (!/no message found/.test(error.message)) throw error;
}

/** The tree that an action builds, as the titles of its leaves. */
async function titlesOf(scene, action, files) {
  scene.commit(files);
  const tree = await scene.runtime.plans.dryRun('The goal', { action });
  return leavesOf(tree).map(({ title }) => title);
}

export const EVERYWHERE = {
  'agents run': { prints: APPLIED },
  'agents plan create': { after: (scene, stdout) => scene.about({ id: stdout.trim() }) },
  'agents memory add': {
    after: (scene, stdout) => ([scene.words['3f9a1c']] = /\w{12}/.exec(stdout)),
  },
  'agents token revoke': {
    before: async (scene) => ([{ id: scene.words['5e1c'] }] = await scene.runtime.tokens.list()),
  },
  curl: { needs: 'curl' },
  'agents node': { needs: 'nats', listens: / listens at / },
  'agents inspect': { listens: /^http:\/\/127\.0\.0\.1:\d+\//m },
  'agents serve': {
    more: ['--port', '0'],
    listens: /^Token: /m,
    after: (scene, stdout) => (scene.words[SERVER] = /Serving at (\S+)/.exec(stdout)[1]),
  },
};

export const NOTES = {
  'README.md': { 'export ANTHROPIC_API_KEY': { before: strategist } },

  'docs/a2a.md': {
    curl: {
      async before(scene) {
        const settings = { scope: { include: ['src/**'] }, workers: [{ run: EDIT }] };
        await scene.runtime.actions.create('format', { settings });
        const server = scene.start('serve', '--port', '0');
        stopAtEnd(server);
        [, scene.words[SERVER]] = await until(() =>
          /Serving at (\S+)\n/.exec(server.result.stdout),
        );
      },
      prints: /"TASK_STATE_COMPLETED"/,
    },
  },

  'docs/agent.md': {
    'export ANTHROPIC_API_KEY': { before: (scene) => scene.addAnthropic(EDITS) },
    'agents run': {
      before: (scene) =>
        scene.addTools({ 'node_modules/.bin/lebab': '[ "$2" != lib/a.js ] && echo >> "$2"' }),
      prints: /3 files: 3 changed[^]*2 calls of models/,
    },
  },

  'docs/approvals.md': {
    'agents plan show': { before: asking, prints: /agents plan approve/ },
    'agents plan review': { prints: /^-var a/m },
    'agents plan reject': { before: nextQuestion },
    'agents plan resume': { code: 3, prints: /^2 files: 1 changed, 1 failed/m },
  },

  'docs/cluster.md': {
    'nats-server': {
      needs: 'nats',
      async run(scene, line) {
        const script = `PATH=$PATH:/usr/sbin exec ${line} --addr 127.0.0.1 --port -1`;
        const { result } = scene.spawn('sh', ['-c', script]);
        const started = /client connections on (\S+)[^]*Server is ready/;
        const [, address] = await until(() => started.exec(result.stderr));
        scene.words['nats://build.example:4222'] = `nats://${address}`;
      },
    },
    'export NATS_URL': { needs: 'nats' },
    'agents run': { needs: 'nats' },
  },

  'docs/cluster-access.md': {
    '```conf': {
      needs: 'nats',
      async run(scene, text) {
        await scene.joinCluster({ config: text.replaceAll(/\$\w+_PASSWORD/g, 'a-password') });
        Object.assign(scene.env, { NATS_USER: 'host', NATS_PASSWORD: 'a-password' });
        await scene.plan(EDIT, { verb: 'create' });
      },
    },
    '```js': {
      needs: 'nats',
      async run(scene, text) {
        const given = { servers: scene.env.NATS_URL, pass: 'a-password' };
        const stored = await until(() =>
          evaluate(`${text}\nreturn event;`, given).catch(noMessage),
        );
        expect(stored.json()).toMatchObject({ type: 'PLAN_CREATED', plan_id: scene.words.ID });
      },
    },
  },

  'docs/cluster-protocol.md': {
    '```js': {
      needs: 'nats',
      async run(scene, text) {
        await scene.joinCluster();
        const { id: planId } = await scene.plan(EDIT, { verb: 'create' });
        const heard = [];
        const console = { log: (...values) => heard.push(values) };
        const following = evaluate(text, { planId, console, process: { env: scene.env } });
        // It misses what is sent before it has subscribed.
        const publishing = until(async () => {
          await scene.runtime.events.publish(planId, 'REVIEWED', { ok: true });
          return heard.some(([, type]) => type === 'REVIEWED');
        });
        await Promise.race([following, publishing]);
        expect(heard).toContainEqual([expect.any(Number), 'REVIEWED', { ok: true }]);
      },
    },
  },

  'docs/commands.md': {
    'agents plan link': { before: (scene) => scene.runtime.resources.add('api', scene.root) },
    'agents plan execute': { code: 4, prints: /^The pilot is finished/m },
    'agents plan resume': { prints: APPLIED },
    'agents plan retry': { before: failed, code: 3 },
    'agents plan apply': { before: ready, prints: /^Applied to review/m },
    'agents plan review': { before: asking },
    'agents plan reject': { before: nextQuestion },
    'agents plan decisions': {
      before: (scene) =>
        scene.plan('echo "$CLEVERAGENTS_GUIDANCE" TODO >> {file}', {
          apply: false,
          settings: { invariants: [{ name: 'tidy', forbid: 'TODO' }] },
        }),
    },
    'agents plan correct': { before: ready },
    'agents plan undo': { before: applied },
    'agents plan show': { before: applied },
    'agents session start': { after: (scene, stdout) => (scene.words['9c1b'] = stdout.trim()) },
    'agents session resume': {
      async before({ runtime: { sessions }, words }) {
        words['9c1b'] = (await sessions.suspend((await sessions.start()).id)).id;
      },
    },
    // The plans above were like each other.
    'agents trigger confirm': {
      before: async (scene) =>
        ([{ id: scene.words['5d1c'] }] = await scene.runtime.triggers.list()),
    },
    'agents resource add': { before: (scene) => scene.runtime.resources.remove('api') },
    'agents events subscribe': { prints: /"APPLY_COMPLETE"/ },
    'agents events publish': { before: (scene) => scene.plan(EDIT, { verb: 'create' }) },
    'agents mcp': {
      async run(scene, line) {
        const { child, result, done } = scene.spawn(process.execPath, [
          AGENTS,
          ...line.split(' ').slice(1),
        ]);
        child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' })}\n`);
        await until(() => result.stdout || child.exitCode !== null);
        child.stdin.end();
        expect(await done).toMatchObject({ code: 0, stdout: expect.stringContaining('"result"') });
      },
    },
    'agents node': { before: (scene) => scene.joinCluster() },
    'agents vm list': { before: (scene) => delete scene.env.NATS_URL },
  },

  'docs/corrections.md': {
    'agents plan hand-back': {
      after: async (scene) =>
        expect(await stdoutOf(scene, 'plan', 'diff', scene.words.ID)).toContain('by-hand'),
    },
  },

  'docs/inspector.md': {
    'agents plan execute': {
      async before(scene) {
        await scene.plan(`${GATE}; ${EDIT}`, { verb: 'create' });
        // The rest of the sample is for a terminal, which test/charts/inspector.test.js has.
        scene.words['The plan starts when the page is open, or when you press Enter.'] = '';
        scene.words.Zk3v = '';
      },
      listens: /withheld\.\n/,
      after(scene, _, stderr) {
        scene.words['http://127.0.0.1:40213/Zk3v…'] = /Inspector: (\S+)\//.exec(stderr)[1];
      },
    },
    curl: {
      async meanwhile(scene, result) {
        await until(() => result.stdout.includes('@xstate.actor'));
        scene.open();
      },
      prints: /^event: end$/m,
    },
  },

  'docs/invariants.md': {
    'agents plan diff': {
      async before(scene) {
        await scene.runtime.invariants.add({ name: 'done', forbid: 'edited', when: 'apply' });
        await scene.plan();
      },
      prints: /^\+edited/m,
    },
    'agents plan correct': { code: 6 },
    'agents plan retry': {
      async before(scene) {
        scene.about({ id: (await scene.runtime.plans.show(scene.words.ID)).follow_up });
        await scene.runtime.invariants.remove('done');
      },
      prints: APPLIED,
    },
  },

  'docs/memory.md': {
    '<memory>': {
      async sampleOf(scene) {
        const { requests } = await addModel(scene, stumbling);
        scene.commit({ 'src/a.ts': '' });
        await scene.runtime.memory.add('Dates are stored as UTC');
        const work = {
          workers: [{ model: 'local' }],
          validations: [{ run: COMPILE, when: 'leaf' }],
        };
        // With a like goal, the second would be shown a procedure too.
        for (const [goal, file] of Object.entries({ Port: 'src/a.ts', Tidy: 'lib/a.js' }))
          await scene.runtime.plans.run(goal, {
            settings: { ...work, scope: { include: [file] } },
          });
        return requests.at(-1).text;
      },
    },
  },

  'docs/outside-agents.md': {
    'agents run': {
      before(scene) {
        const claude = scripted((agent) =>
          agent.write('src/legacy/cart.js', 'let a;\n').then(() => {}),
        );
        scene.configure({ agents: { claude } });
      },
    },
  },

  'docs/plans.md': {
    'agents plan diff': { prints: /^\+var a = 1;$/m },
    'agents plan apply': { prints: APPLIED },
  },

  'docs/ports.md': {
    'agents run "Drop enzyme"': {
      before(scene) {
        scene.addTools({ 'convert.sh': `sed -i 's/enzy[m]e/testing-library/' "$1"` });
        scene.commit({ 'test/cart.js': "require('enzyme');\n" });
      },
      prints: /^Applied .*\n1 file: 1 changed/m,
    },
    'agents run "Finish': {
      before: (scene) => scene.commit({ 'test/till.js': "require('enzyme');\n" }),
      prints: /^2 files: 1 changed, 1 unchanged/m,
    },
    '```json': {
      async run(scene, text) {
        scene.commit({ 'src/alloc.c': '', 'src/alloc.h': '', 'src/list.c': '', tasks: text });
        const settings = { scope: { tasks: 'tasks' }, workers: [{ run: 'true' }] };
        const [alloc, list] = leavesOf(await scene.runtime.plans.dryRun('Port', { settings }));
        expect(list).toMatchObject({ title: 'list', needs: [alloc.id] });
      },
    },
    'Applied as 3 new branches': {
      async sampleOf(scene) {
        const cli = "import '../core/a.js';\n";
        scene.commit({ 'src/core/a.js': '', 'src/cli/a.js': cli, 'src/docs/a.js': '' });
        const scope = { include: ['src/{core,cli,docs}/**'], order: 'dependencies' };
        const settings = { scope, apply: { split: 'group', branch: 'port' } };
        return stdoutOf(scene, 'plan', 'show', (await scene.plan(EDIT, { settings })).id);
      },
    },
  },

  // A real run of these fetches their tools. test/cli/c-port.test.js runs one like the last.
  'docs/recipes.md': {
    '# .cleveragents/both.sh': {
      async after(scene) {
        const files = { 'test/old.js': "require('tape');\n", 'test/new.js': '' };
        expect(await titlesOf(scene, 'tape-to-jest', files)).toEqual([
          'the before step',
          'test/old.js',
          'the after step',
        ]);
        const stubs = 'tape() { echo tape "$@"; }; jest() { echo jest "$@"; }';
        const { stdout } = await scene.spawn('sh', ['-c', `${stubs}; . .cleveragents/both.sh`])
          .done;
        expect(stdout).toBe('tape test/old.js\njest --runTestsByPath test/new.js\n');
      },
    },
    '// .cleveragents/tsconfig.json': {
      async after(scene) {
        const text = readFileSync(scene.path('.cleveragents/tsconfig.json'), 'utf8');
        expect(await evaluate(`return (\n${text})`)).toHaveProperty('compilerOptions.strict', true);
        expect(await titlesOf(scene, 'typescript')).toContain('src/legacy/cart.js');
      },
    },
    '// .cleveragents/follow-renames.mjs': {
      async after(scene) {
        scene.write({ 'src/index.js': "import './a.js';\nimport './b.js';\n" });
        const env = { NODE_V8_COVERAGE: '' };
        await scene.spawn(process.execPath, ['.cleveragents/follow-renames.mjs', 'src/a.ts'], {
          env,
        }).done;
        expect(scene.read('src/index.js')).toBe("import './a.ts';\nimport './b.js';\n");
      },
    },
    '# .cleveragents/tasks.toml': {
      async after(scene) {
        const files = { 'src/number.c': '', 'src/sum.c': '', 'src/product.c': '' };
        expect((await titlesOf(scene, 'c-to-rust', files)).sort().join()).toBe(
          'number,product,sum,the before step',
        );
      },
    },
  },

  'docs/reports.md': {
    '6 leaves failed alike': {
      async sampleOf(scene) {
        scene.commit(
          Object.fromEntries([0, 1, 2, 3, 4, 5].map((n) => [`src/api/mod1${n}.js`, ''])),
        );
        const settings = { ...KEEP_GOING, scope: { include: ['src/api/**'] } };
        const run = 'echo TypeError: cannot read x in {file}; false';
        return stdoutOf(scene, 'plan', 'show', (await scene.plan(run, { settings })).id);
      },
    },
    'agents plan tree 3f2a --format svg': {
      after: (scene) => expect(scene.read('plan.svg')).toContain('<svg '),
    },
    'agents plan tree 3f2a --format mermaid': { prints: /^flowchart /m },
    'agents plan show': { prints: /^## Edit$/m },
  },

  'docs/sandbox.md': {
    'cat: /data/table.csv': {
      needs: 'sandbox',
      async sampleOf(scene) {
        const path = (scene.words['/data/table.csv'] = join(scratchFolder(), 'table.csv'));
        writeFileSync(path, '');
        return (await scene.plan(`cat ${path} >> {file}`)).failures[0].output;
      },
    },
  },

  'docs/server.md': { 'agents --server': { prints: APPLIED } },

  'docs/strategist.md': { 'export ANTHROPIC_API_KEY': { before: strategist } },

  'docs/triggers.md': {
    'agents trigger list': { before: dueTrigger },
    'agents trigger confirm': { prints: APPLIED },
    'Due in /home/ada/shop': {
      async sampleOf(scene) {
        scene.commit({ 'schema/newer': '' });
        return (await scene.agents('profile', 'list')).stderr;
      },
    },
  },

  'docs/trust.md': {
    'agents config set': {
      async before(scene) {
        for (let n = 0; n < 2; n++) await applied(scene);
      },
    },
  },

  'docs/viewer.md': {
    'agents plan logs': { before: failed, prints: /no class/ },
    'agents plan retry': { code: 1 },
    'agents plan correct': { before: (scene) => addModel(scene, EDITS), prints: APPLIED },
  },
};
