import { execFileSync, spawn } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { expect, onTestFinished, vi } from 'vitest';

import { createRuntime } from '#dist/index.js';
import { Database } from '#dist/services/sqlite/database.js';

import { survivorsOf } from './survivors.js';
import { runWarm, startWarm } from './warm-process.js';

export const AGENTS = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** A worker that changes its file. */
export const EDIT = 'echo edited >> {file}';
/** Notes that a leaf's worker ran. `Project.ran` reads the notes. */
export const NOTE = 'echo {file} >> "$SCRATCH/ran"';
/** Blocks until the test calls `Project.open`. */
export const GATE = 'until [ -e "$SCRATCH/gate" ]; do sleep 0.05; done';

/** The tests that turn on how files behave, which differs in memory. */
const ON_DISK = /\/(apply|guests|object-store|pristine|sqlite|workspaces)\.test\.js$/;

/** A folder that goes when the test ends. It is in `$TEST_TMPFS` if there is one, as in CI. */
export function scratchFolder({ onDisk = ON_DISK.test(expect.getState().testPath) } = {}) {
  const parent = (!onDisk && process.env.TEST_TMPFS) || tmpdir();
  const folder = fs.realpathSync(fs.mkdtempSync(join(parent, 'agents-test-')));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 10 }));
  return folder;
}

/** Files `f0.txt`, `f1.txt`, … that each hold their number. */
export const numbered = (amount, folder = '') =>
  Object.fromEntries(Array.from({ length: amount }, (_, n) => [`${folder}f${n}.txt`, `${n}\n`]));

/** Waits for something that another process does. */
export const until = (condition) => vi.waitUntil(condition, { timeout: 90_000, interval: 20 });

export const leavesOf = (node) => (node.kind === 'leaf' ? [node] : node.children.flatMap(leavesOf));

/** Drains and halts a server or a node, so that it takes its sandboxes along and its coverage counts. */
export function stopAtEnd({ child, done }) {
  onTestFinished(async () => {
    for (const signal of ['SIGCONT', 'SIGTERM', 'SIGINT']) child.kill(signal);
    const timer = setTimeout(() => child.kill('SIGKILL'), 5000);
    await done.finally(() => clearTimeout(timer));
  });
}

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

const outputIn = ({ root, env }, program, args) =>
  execFileSync(program, args, { cwd: root, env, encoding: 'utf8', stdio: 'pipe' }).trimEnd();

/**
 * A real repository with one commit, a home of its own, and the real command. Its commands run in
 * the sandbox, as users' do, with `$SCRATCH` opened for them and the test to talk through.
 */
export class Project {
  constructor(files = numbered(3), { init = [], name = 'repo' } = {}) {
    this.scratch = scratchFolder();
    this.root = join(this.scratch, name);
    this.home = join(this.scratch, 'home');
    this.env = {
      PATH: process.env.PATH,
      NODE_V8_COVERAGE: process.env.NODE_V8_COVERAGE,
      HOME: this.scratch,
      SCRATCH: this.scratch,
      CLEVERAGENTS_HOME: this.home,
      GIT_CONFIG_NOSYSTEM: '1',
    };
    fs.mkdirSync(this.root);
    fs.writeFileSync(
      join(this.scratch, '.gitconfig'),
      // After a large commit git would repack in the background, while the test uses or removes the folder.
      '[user]\nname = Test\nemail = test@example.invalid\n[maintenance]\nauto = false\n',
    );
    this.openScratch(this.home);
    this.git('init', '--quiet', '--initial-branch=main', ...init);
    if (files) this.base = this.commit(files);
  }

  /** Writes the user's config of a home. */
  openScratch(home) {
    const config = `[sandbox]\nenv = ["SCRATCH"]\ncache = [${JSON.stringify(this.scratch)}]\n`;
    fs.mkdirSync(home, { recursive: true });
    fs.writeFileSync(join(home, 'config.toml'), config);
  }

  git(...args) {
    return outputIn(this, 'git', ['-c', 'core.quotePath=false', ...args]);
  }

  path(path) {
    return join(this.root, path);
  }

  write(files) {
    for (const [path, content] of Object.entries(files)) {
      fs.mkdirSync(dirname(this.path(path)), { recursive: true });
      fs.writeFileSync(this.path(path), content);
    }
  }

  read(path, encoding = 'utf8') {
    return fs.readFileSync(this.path(path), encoding);
  }

  has(path) {
    return fs.existsSync(this.path(path));
  }

  commit(files = {}) {
    this.write(files);
    // A shell starts a process much sooner than a worker does.
    const script = `git add --all && git commit --quiet --allow-empty --message 'by the user' >&2 && git rev-parse HEAD`;
    return outputIn(this, '/bin/sh', ['-c', script]);
  }

  get head() {
    return this.git('rev-parse', 'HEAD');
  }

  /** The paths that differ between the first commit and `ref`. */
  changed(ref = 'HEAD') {
    return this.git('diff', '-z', '--no-renames', '--name-only', this.base, ref)
      .split('\0')
      .slice(0, -1);
  }

  /** The lines that commands have added to a file in the scratch folder. */
  notes(name) {
    const path = join(this.scratch, name);
    return fs.existsSync(path) ? fs.readFileSync(path, 'utf8').split('\n').slice(0, -1) : [];
  }

  get ran() {
    return this.notes('ran').sort();
  }

  /** Of the process ids that commands noted in `pids`, those that still run. */
  get survivors() {
    return survivorsOf(this.notes('pids').map(Number), `SCRATCH=${this.scratch}`);
  }

  open(gate = 'gate') {
    fs.writeFileSync(join(this.scratch, gate), '');
  }

  /** Starts a program. `done` resolves to its exit code and output. */
  spawn(program, args, { cwd = this.root, env } = {}) {
    const child = spawn(program, args, { cwd, env: { ...this.env, ...env } });
    onTestFinished(() => child.kill('SIGKILL'));
    const result = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) {
      child[name].setEncoding('utf8').on('data', (text) => (result[name] += text));
    }
    const done = new Promise((resolve) =>
      child.on('close', (code) => resolve({ ...result, code })),
    );
    return { child, result, done };
  }

  /**
   * Starts `agents`. A last argument that is an object holds options for `spawn`. With `env` among
   * them it gets a new process. Otherwise `child` has only `pid`, `exitCode` and `kill`.
   */
  start(...args) {
    const options = typeof args.at(-1) === 'object' ? args.pop() : {};
    if (options.env) return this.spawn(process.execPath, [AGENTS, ...args], options);
    return startWarm(AGENTS, args, { cwd: options.cwd ?? this.root, env: this.env });
  }

  /** The same, to its end. */
  agents(...args) {
    const options = typeof args.at(-1) === 'object' ? args.pop() : {};
    if (options.env) return this.start(...args, options).done;
    return runWarm(AGENTS, args, { cwd: options.cwd ?? this.root, env: this.env });
  }

  /** Runs a command with `--format json`. Its exit code and standard error come with the result. */
  async json(...args) {
    const { code, stdout, stderr } = await this.agents('--format', 'json', ...args);
    return Object.defineProperties(JSON.parse(stdout), {
      code: { value: code },
      stderr: { value: stderr },
    });
  }

  /** `agents run` on the text files. */
  run(command, ...args) {
    return this.json('run', 'The goal', '--files', '**/*.txt', '--command', command, ...args);
  }

  /** The same, left running. It resolves once `running` workers have run NOTE. */
  async running(running, command, ...args) {
    const host = this.start(
      '--format',
      'json',
      'run',
      'The goal',
      '--files',
      '**/*.txt',
      '--command',
      command,
      ...args,
    );
    await until(() => this.ran.length >= running);
    const [{ id }] = await this.runtime.plans.list();
    const done = host.done.then(({ code, stdout }) => ({ code, ...JSON.parse(stdout || '{}') }));
    return { id, child: host.child, done };
  }

  /** The library, on the same repository and home. */
  get runtime() {
    return (this.ownRuntime ??= this.newRuntime());
  }

  newRuntime(options) {
    const runtime = createRuntime({ cwd: this.root, env: this.env, ...options });
    onTestFinished(() => runtime.close());
    return runtime;
  }

  /** What the passing of time does to the lease of a host that hangs. */
  async expireLeases() {
    const database = new Database(join(this.home, 'journal.db'));
    await database.write((query) => query('UPDATE streams SET expires_ms = 0'));
    await database.close();
  }

  async leaves(id) {
    return Object.fromEntries(
      leavesOf(await this.runtime.plans.tree(id)).map((leaf) => [leaf.title, leaf]),
    );
  }

  events(id) {
    return collect(this.runtime.events.subscribe(id, { signal: AbortSignal.abort() }));
  }
}
