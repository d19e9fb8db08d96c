// The project of someone who reads the manual: it has the paths and the tools that the pages name.
import * as fs from 'node:fs';
import { join } from 'node:path';

import { stringify } from 'smol-toml';

import { startServers } from '../support/cluster.js';
import { modelServer } from '../support/model-server.js';
import { EDIT, Project } from '../support/project.js';
import { Terminal } from './terminal.js';

const OLD_CODE = 'var a = 1;  \n';
const LEBAB = 'node_modules/.bin/lebab';

const SOURCES = {
  '.gitignore': 'node_modules\n',
  '.npmrc': 'offline=true\nupdate-notifier=false\n',
  'package.json': '{ "scripts": { "test": "! grep -r broken lib src" } }\n',
  'README.md': '# Shop\n',
  'lib/a.js': OLD_CODE,
  'lib/index.js': OLD_CODE,
  'lib/parser/lex.js': OLD_CODE,
  'src/legacy/cart.js': OLD_CODE,
  '.cleveragents/actions/modernize.toml': stringify({
    scope: { include: ['lib/**'] },
    workers: [{ run: `${LEBAB} --replace {file}` }],
  }),
};

/** Stand-ins for the reader's own programs. */
const TOOLS = {
  [LEBAB]: `sed -i 's/^var /let /' "$2"`,
  'node_modules/.bin/prettier': `sed -i 's/ *$//' "$2"`,
  'fix.sh': 'echo fixed >> "$1"',
};

export class Scene extends Project {
  /** What stands in for each placeholder, such as `ID`, and for each address. */
  words = {};
  /** The names that lead to a scripted server. */
  models = [];

  constructor() {
    super(null);
    this.write(SOURCES);
    this.addTools(TOOLS);
    this.base = this.commit();
    fs.mkdirSync(join(this.scratch, 'src'));
    for (const name of ['your-project', 'api'])
      fs.symlinkSync(this.root, join(this.scratch, 'src', name));
    this.terminal = new Terminal(this);
  }

  addTools(tools) {
    for (const [path, script] of Object.entries(tools)) {
      this.write({ [path]: `#!/bin/sh\n${script}\n` });
      fs.chmodSync(this.path(path), 0o755);
    }
  }

  configure(tables) {
    fs.appendFileSync(join(this.home, 'config.toml'), `\n${stringify(tables)}\n`);
  }

  /** Makes it the plan that the page speaks of. */
  about(plan) {
    const approval = plan.pending_approvals?.[0]?.id;
    Object.assign(this.words, { ID: plan.id, '3f2a': plan.id });
    if (approval) Object.assign(this.words, { APPROVAL: approval, '81c4': approval });
    return plan;
  }

  /** Runs a command on `lib/`, or with `verb: 'create'` only stores the plan. */
  async plan(run = EDIT, { verb = 'run', goal = 'Edit', settings, ...options } = {}) {
    const all = { scope: { include: ['lib/**'] }, workers: [{ run }], ...settings };
    return this.about(await this.runtime.plans[verb](goal, { ...options, settings: all }));
  }

  /** Has `anthropic/…` lead to a scripted server, whose key is the page's `…`. */
  async addAnthropic(script) {
    const models = ['claude-haiku-4-5', 'claude-sonnet-4-5'];
    const server = await modelServer(script, { models });
    this.models = models.map((name) => `anthropic/${name}`);
    const tables = this.models.map((name) => [name, { base_url: server.url }]);
    this.configure({ models: Object.fromEntries(tables) });
    [this.words['…']] = Object.values(server.env);
  }

  /** From here on, plans are kept on a server. Call it before the runtime is first used. */
  async joinCluster(options) {
    const [{ url }] = await startServers(options);
    this.env.NATS_URL = url;
  }

  fill(text) {
    const names = Object.keys(this.words).sort((a, b) => b.length - a.length);
    const literal = (name) => name.replace(/\W/g, '\\$&');
    const pattern = new RegExp(`(?<!\\w)(?:${names.map(literal).join('|')})(?!\\w)`, 'g');
    return names.length > 0 ? text.replace(pattern, (name) => this.words[name]) : text;
  }
}
