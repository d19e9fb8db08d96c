import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';

import { runProgram, type ProgramOptions, type ProgramResult } from '../machine/program.js';
import { askProgram } from '../machine/questions.js';
import { ResidentShell } from '../machine/resident-shell.js';

/** The events that the product's own git commands raise. */
const HOOK_EVENTS = ['reference-transaction', 'post-index-change', 'post-checkout'];

const SETTINGS = [
  // A recorded commit has to outlast a power cut.
  'core.fsync=objects,reference',
  // The user's hooks are for their own commits. Since git 2.54, the config can name some too.
  'core.hooksPath=/dev/null',
  ...HOOK_EVENTS.map((event) => `hook.${event}.enabled=false`),
  'submodule.recurse=false',
  // Git gives up on a lock after 100 ms. `git gc` takes that of each ref, and a reftable has one for all.
  'core.filesRefLockTimeout=1500',
  'core.packedRefsTimeout=10000',
  'reftable.lockTimeout=10000',
  // Git only labels a message with the first, and converts even object ids to the second.
  'i18n.commitEncoding=UTF-8',
  'i18n.logOutputEncoding=UTF-8',
];

/** What belongs to the user's own index, and misleads git about a private one. */
const PRIVATE_INDEX_SETTINGS = [
  'core.sparseCheckout=false',
  'index.sparse=false',
  'core.fsmonitor=false',
  'core.splitIndex=false',
  'core.untrackedCache=false',
  'core.ignoreStat=false',
  'core.trustctime=true',
  'core.checkStat=default',
  'core.safecrlf=false',
  'add.ignoreErrors=false',
];

/**
 * `git add` runs `git status` in a submodule, and that obeys the filters of whatever `.git` a command
 * left there, outside the sandbox. No setting turns this off, but a bad value stops it in time.
 */
const NO_STATUS = 'status.showUntrackedFiles=a command may not leave a .git in a submodule';

/** As they are used here, these change nothing, or nothing more when they are run twice. */
const QUESTIONS = new Set([
  ...['--exec-path', '--version', 'config', 'var', 'rev-parse', 'rev-list', 'symbolic-ref'],
  ...['for-each-ref', 'merge-base', 'ls-tree', 'ls-files', 'diff-tree', 'diff-files'],
]);

export type GitOptions = Partial<Pick<ProgramOptions, 'input' | 'output' | 'okCodes' | 'env'>>;

/** Input for a command that takes `--stdin`. */
export const linesOf = (lines: readonly string[]): string =>
  lines.map((line) => `${line}\n`).join('');

/** The git program, bound to a folder and an environment. */
export class Git {
  constructor(
    readonly cwd: string,
    readonly env: NodeJS.ProcessEnv,
    private readonly settings: readonly string[] = SETTINGS,
  ) {}

  run(args: readonly string[], options: GitOptions = {}): Promise<ProgramResult> {
    const run = QUESTIONS.has(args[0] ?? '') ? askProgram : runProgram;
    return run('git', args, this.#complete(options));
  }

  /** Starts a git to converse with. Like any other, it has a process group of its own. */
  start(args: readonly string[]): ChildProcessWithoutNullStreams {
    const { cwd, env } = this.#complete({});
    return spawn('git', args, { cwd, env, detached: true });
  }

  /** For the steps that every leaf pays for. Its git commands work as those of this object do, but for `status`. */
  shell(env: NodeJS.ProcessEnv, launcher?: readonly string[]): ResidentShell {
    const git = new Git(this.cwd, this.env, [...this.settings, NO_STATUS]);
    return new ResidentShell(this.cwd, git.#complete({ env }).env, launcher);
  }

  async text(args: readonly string[], options?: GitOptions): Promise<string> {
    return (await this.run(args, options)).text;
  }

  /** For commands that answer "there is none" with exit code 1. */
  async find(args: readonly string[]): Promise<string | null> {
    const { code, text } = await this.run(args, { okCodes: [0, 1] });
    return code === 0 ? text : null;
  }

  async version(): Promise<string> {
    return (await this.text(['--version'])).replace('git version ', '');
  }

  at(cwd: string, env: NodeJS.ProcessEnv = {}): Git {
    return new Git(cwd, { ...this.env, ...env }, this.settings);
  }

  withIndex(path: string, settings: readonly string[] = []): Git {
    const env = { ...this.env, GIT_INDEX_FILE: path };
    return new Git(this.cwd, env, [...this.settings, ...PRIVATE_INDEX_SETTINGS, ...settings]);
  }

  /** The settings go after any that the user's own environment gives. */
  #complete(options: GitOptions): ProgramOptions {
    const first = Number(this.env.GIT_CONFIG_COUNT ?? 0);
    const env: NodeJS.ProcessEnv = {
      ...this.env,
      LC_ALL: 'C',
      GIT_OPTIONAL_LOCKS: '0',
      // It would go before `--unified`.
      GIT_DIFF_OPTS: undefined,
      ...options.env,
    };
    for (const [index, setting] of this.settings.entries()) {
      const [key, value] = setting.split(/=(.*)/s);
      env[`GIT_CONFIG_KEY_${first + index}`] = key;
      env[`GIT_CONFIG_VALUE_${first + index}`] = value;
    }
    env.GIT_CONFIG_COUNT = String(first + this.settings.length);
    return { ...options, cwd: this.cwd, env };
  }
}
