import { execFileSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { agents, git } from '../../examples/case.js';
import { timed } from './measure.js';

const NAME = 'agents-bench';

/** The folder of one run of the benchmark, with the repositories that its rows share. */
export class Bench {
  #isKept;

  /** The repositories in a `kept` folder serve the next run too. */
  constructor(kept) {
    this.#isKept = kept !== undefined;
    // Its repositories are reset, so they must not be mistaken for the user's own.
    const folder = this.#isKept ? join(kept, NAME) : mkdtempSync(join(tmpdir(), `${NAME}-`));
    mkdirSync(folder, { recursive: true });
    this.folder = realpathSync(folder);
    this.scratch = mkdtempSync(join(this.folder, 'scratch-'));
  }

  /** A repository that `make` creates on first use. It is at its first commit, and no plan has left refs in it. */
  repository(name, make) {
    const folder = join(this.folder, name);
    if (!existsSync(folder)) {
      // One that is left half made must not be taken for whole by the next run.
      make(join(this.scratch, name));
      renameSync(join(this.scratch, name), folder);
    }
    git(folder, 'reset', '--quiet', '--hard', git(folder, 'rev-list', '--max-parents=0', 'HEAD'));
    const list = ['for-each-ref', '--format=delete %(refname)', 'refs/cleveragents'];
    const input = execFileSync('git', list, { cwd: folder, maxBuffer: Infinity });
    execFileSync('git', ['update-ref', '--stdin'], { cwd: folder, input });
    return folder;
  }

  /** In a home with earlier plans, the next would know which files break. */
  newHome() {
    return mkdtempSync(join(this.scratch, 'home-'));
  }

  /** Times the real command in a new home. A wrong answer has no time. */
  agents(folder, args, exitCode = 0) {
    const place = { folder, home: this.newHome() };
    const [seconds, { status, stdout, stderr }] = timed(() => agents(place, args));
    awaitTidiness(place);
    if (status !== exitCode) throw new Error(`agents ended with ${status}:\n${stdout}${stderr}`);
    return { seconds, place };
  }

  close() {
    // A plan's workspaces may still be on their way out.
    const options = { recursive: true, force: true, maxRetries: 10 };
    rmSync(this.#isKept ? this.scratch : this.folder, options);
  }
}

/** A plan's workspaces are deleted in the background, which would slow whatever is timed next. */
export function awaitTidiness({ home }) {
  const folder = join(home, 'workspaces');
  while (existsSync(folder) && readdirSync(folder).length > 0) execFileSync('sleep', ['0.1']);
}

/** Runs `command` on each file, two at a time, with no isolation and no commits. */
export function xargs(folder, words, files) {
  const input = files.join('\0');
  const options = { cwd: folder, input, stdio: ['pipe', 'ignore', 'ignore'] };
  return timed(() => execFileSync('xargs', ['-0', '-P2', '-n1', ...words], options))[0];
}

/** The tree that the files in `folder` make, whether they are committed or not. */
export function treeIn(folder) {
  git(folder, 'add', '--all');
  return git(folder, 'write-tree');
}
