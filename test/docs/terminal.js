// A real shell, which keeps its folder and its variables from one command to the next. Its `agents`
// is a function that asks the test to run the real command, so that a warm process can do it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

import { onTestFinished } from 'vitest';

const PRELUDE = String.raw`
set -o allexport -o pipefail -o nounset
keep() { { printf '%s\0' "$PWD"; env -0; } > "$SCRATCH/terminal/$1"; }
agents() {
  keep call; printf '%s\0' "$@" > "$SCRATCH/terminal/args"
  local code; echo >&3; read -r code <&3
  cat "$SCRATCH/terminal/stderr" >&2; cat "$SCRATCH/terminal/stdout"
  return "$code"
}
gh() { cat; }
export -nf keep agents gh
trap 'keep end' EXIT`;

/** They are not passed on, since a process can be used again only for the same variables. */
const SHELLS_OWN = /^(PWD|OLDPWD|SHLVL|EDITOR|_)=/;

export class Terminal {
  /** What the commands have set. */
  #variables = {};
  #folder;

  constructor(project) {
    this.project = project;
    this.cwd = project.root;
    this.#folder = join(project.scratch, 'terminal');
    fs.mkdirSync(this.#folder);
  }

  /**
   * `agents(args, { cwd, env })` resolves to the `code`, `stdout` and `stderr` of that command.
   * `result` grows as the line writes.
   */
  start(line, agents) {
    const child = spawn('bash', ['--norc', '-c', `${PRELUDE}\n${line}`], {
      cwd: this.cwd,
      env: { EDITOR: 'sed -i $a//by-hand', ...this.project.env, ...this.#variables },
      stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    });
    onTestFinished(() => child.kill('SIGKILL'));
    const result = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'])
      child[name].setEncoding('utf8').on('data', (text) => (result[name] += text));
    const ended = Promise.all([once(child, 'close'), this.#answer(child.stdio[3], agents)]);
    const done = ended.then(([[code]]) => {
      ({ cwd: this.cwd, variables: this.#variables } = this.#place('end'));
      return { ...result, code };
    });
    return { result, done };
  }

  async #answer(line, agents) {
    const calls = createInterface({ input: line })[Symbol.asyncIterator]();
    while (!(await calls.next()).done) {
      const { cwd, variables } = this.#place('call');
      const env = { ...this.project.env, ...variables };
      const ran = await agents(this.#words('args'), { cwd, env });
      for (const name of ['stdout', 'stderr'])
        fs.writeFileSync(join(this.#folder, name), ran[name]);
      line.write(`${ran.code}\n`);
    }
  }

  #words(name) {
    return fs.readFileSync(join(this.#folder, name), 'utf8').split('\0').slice(0, -1);
  }

  #place(name) {
    const [cwd, ...settings] = this.#words(name);
    const entries = settings
      .filter((setting) => !SHELLS_OWN.test(setting))
      .map((setting) => setting.split(/=(.*)/s, 2))
      .filter(([key, value]) => this.project.env[key] !== value);
    return { cwd, variables: Object.fromEntries(entries.sort()) };
  }
}
