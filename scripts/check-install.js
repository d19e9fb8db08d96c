// Installs the package as a stranger would, and uses it: see docs/installing.md.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';

const NAME = 'cleveragents-ts';
const NOBODY = { uid: 65534, gid: 65534 };
const TIMEOUT_MS = 30 * 60 * 1000;
/** How this machine reaches its registry. Nothing else of the environment is passed on. */
const NETWORK = /^((https?|no)_proxy|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/i;

const SOURCES = {
  pack(scratch) {
    const packing = ['pack', '--json', '--pack-destination', scratch];
    return join(scratch, JSON.parse(own('npm', ...packing))[0].filename);
  },
  git(scratch) {
    own('git', 'clone', '--quiet', '--bare', '--no-hardlinks', '.', join(scratch, 'source.git'));
    return `git+${pathToFileURL(join(scratch, 'source.git'))}`;
  },
};

/** Each gives the folder of the command, and one from which the library can be imported. */
const TARGETS = {
  async folder(user, spec) {
    const app = join(user.home, 'app');
    await user.run('mkdir', [app]);
    await user.run('npm', ['install', spec], { cwd: app, isChatty: true });
    return { bin: join(app, 'node_modules/.bin'), app };
  },
  async global(user, spec) {
    const prefix = join(user.home, '.local');
    // npm 11 cannot do this with a git URL in one step.
    if (spec.startsWith('git+')) {
      const printed = await user.run('npm', ['pack', spec], { cwd: user.home, isChatty: true });
      spec = join(user.home, printed.trim().split('\n').at(-1));
    }
    await user.run('npm', ['install', '--global', '--prefix', prefix, spec], { isChatty: true });
    return { bin: join(prefix, 'bin'), app: join(prefix, 'lib') };
  },
};

const USES = {
  async 'a codemod, in the sandbox, through to Apply'(user) {
    const start = `git init --quiet --initial-branch=main
      git config user.name Stranger && git config user.email stranger@example.invalid
      echo 'var a = require("./b.js");' > a.js && echo 'var b = 1; b = 2;' > b.js
      git add . && git commit --quiet --message Start`;
    await user.run('sh', ['-ec', start]);
    // The worker also tries to leave its workspace.
    const worker = `sed -i.old s/var/const/ {file}; rm {file}.old; touch ${user.home}/escaped || true`;
    const options = ['--command', worker, '--validate', 'node a.js', '--keep-going'];
    const order = ['--set', 'scope.order=dependencies'];
    const run = ['run', 'Use const', '--files', '*.js', ...options, '--format', 'json'];
    await user.run('agents', [...run, ...order, '--dry-run'], { isChatty: true });
    const plan = JSON.parse(await user.run('agents', run, { code: 3, isChatty: true }));
    assert.deepEqual([plan.outcome, plan.files.changed, plan.files.failed], ['partial', 1, 1]);
    assert.equal(await user.run('git', ['show', '--format=', '--name-only']), 'a.js\n');
    assert.match(fs.readFileSync(join(user.work, 'a.js'), 'utf8'), /^const a/);
    assert.ok(!fs.existsSync(join(user.home, 'escaped')), 'The worker ran without a sandbox.');
  },

  async 'completion in bash'(user) {
    const [{ id }] = JSON.parse(await user.run('agents', ['plan', 'list', '--format', 'json']));
    const tab = `eval "$(agents completion bash)"
      COMP_LINE='agents plan show ' COMP_POINT=17 _agents agents ''; echo "\${COMPREPLY[@]}"`;
    assert.equal(await user.run('bash', ['-c', tab]), `${id}\n`);
  },

  async 'the schemas'(user, app) {
    for (const kind of ['config', 'action', 'profile']) {
      const shipped = join(app, 'node_modules', NAME, `dist/schemas/${kind}.json`);
      assert.equal(await user.run('agents', ['schema', kind]), fs.readFileSync(shipped, 'utf8'));
    }
  },

  async 'the library, and memory'(user, app) {
    const program = `const { createRuntime } = await import('${NAME}');
      const runtime = createRuntime({ cwd: process.argv[1] });
      await runtime.memory.add('Tests run with node');
      console.log((await runtime.plans.list())[0].goal, (await runtime.memory.search('tests')).length);
      await runtime.close();`;
    const args = ['--input-type=module', '--eval', program, user.work];
    assert.equal(await user.run('node', args, { cwd: app }), 'Use const 1\n');
  },

  async "the viewer's page"(user) {
    const viewer = user.start('agents', ['inspect', '--no-open']);
    const [errors, closed] = [text(viewer.stderr), once(viewer, 'close')];
    try {
      const [printed] = await Promise.race([once(viewer.stdout, 'data'), closed]);
      const url = new URL(String(printed).trim());
      const page = await (await fetch(url)).text();
      const assets = [...page.matchAll(/"(\.\/assets\/[^"]+)"/g)].map(([, path]) => path);
      assert.ok(assets.includes('./assets/page.js'), page);
      for (const path of assets) assert.equal((await fetch(new URL(path, url))).status, 200, path);
    } finally {
      viewer.kill();
      await closed;
    }
    assert.doesNotMatch(await errors, /\(node:\d+\)/);
  },
};

/** A command of whoever runs this script, in the clone. */
function own(program, ...args) {
  return execFileSync(program, args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 2] }).trim();
}

/** Somebody with an empty home. For root, that is the user `nobody`. */
class User {
  static id = process.getuid() === 0 ? NOBODY : {};

  static owns(path) {
    if (User.id.uid) own('chown', '-R', `${User.id.uid}:${User.id.gid}`, path);
  }

  constructor(home, env) {
    [this.home, this.work] = [home, join(home, 'work')];
    this.env = { ...env, HOME: home };
    fs.mkdirSync(this.work, { recursive: true });
    User.owns(home);
  }

  start(program, args, cwd = this.work) {
    const stdio = ['ignore', 'pipe', 'pipe'];
    return spawn(program, args, { ...User.id, cwd, env: this.env, stdio, timeout: TIMEOUT_MS });
  }

  /** With `isChatty` it may write to standard error, but still no warning of Node's or npm's. */
  async run(program, args, { cwd, code = 0, isChatty = false } = {}) {
    const child = this.start(program, args, cwd);
    const ending = [text(child.stdout), text(child.stderr), once(child, 'close')];
    const [stdout, stderr, [status]] = await Promise.all(ending);
    const account = `${program} ${args[0]} exited ${status}:\n${stdout}${stderr}`;
    assert.equal(status, code, account);
    assert.doesNotMatch(stderr, isChatty ? /\(node:\d+\)|EBADENGINE/ : /./, account);
    if (program === 'npm') process.stderr.write(stderr.replace(/^npm notice.*\n/gm, ''));
    return stdout;
  }
}

function chosen(table, names = Object.keys(table)) {
  const unknown = names.find((name) => !Object.hasOwn(table, name));
  assert.ok(!unknown, `"${unknown}" is none of: ${Object.keys(table).join(', ')}`);
  return names.map((name) => [name, table[name]]);
}

const list = { type: 'string', multiple: true };
const { values } = parseArgs({ options: { node: list, from: list, into: list } });
const scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'agents-install-')));
const shared = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => NETWORK.test(name))),
  npm_config_registry: own('npm', 'config', 'get', 'registry'),
  npm_config_cache: join(scratch, 'cache'),
  npm_config_audit: 'false',
  npm_config_update_notifier: 'false',
};
// `npm run` puts the clone's own programs on the PATH.
const system = process.env.PATH.split(delimiter).filter((path) => !path.includes('node_modules'));

for (const [source, prepare] of chosen(SOURCES, values.from)) {
  const spec = prepare(scratch);
  User.owns(scratch);
  for (const node of values.node ?? [process.execPath]) {
    for (const [target, install] of chosen(TARGETS, values.into)) {
      const PATH = [dirname(resolve(node)), ...system].join(delimiter);
      const user = new User(fs.mkdtempSync(join(scratch, 'home-')), { ...shared, PATH });
      const versions = await user.run('sh', [
        '-c',
        'echo node $(node -v), npm $(npm -v), $(id -un)',
      ]);
      console.log(`From ${source} into ${target}: ${versions.trim()}, in ${user.home}`);
      const { bin, app } = await install(user, spec);
      user.env.PATH = [bin, PATH].join(delimiter);
      for (const [name, use] of Object.entries(USES)) {
        await use(user, app);
        console.log(`  ok  ${name}`);
      }
    }
  }
}
// After a failure it stays, to be looked at.
fs.rmSync(scratch, { recursive: true, force: true });
