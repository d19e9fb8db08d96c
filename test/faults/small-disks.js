import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { onTestFinished } from 'vitest';

import { litterOf } from './leftovers.js';

const TENANT = fileURLToPath(new URL('tenant.js', import.meta.url));
const DISK_BYTES = 6 * 2 ** 20;
const FILLER = '.filler';
export const PAGE_BYTES = 4096;

/** A project whose journal, workspaces and repository are each on a small tmpfs that only it sees. */
export class SmallDisks {
  static async under(project) {
    const { scratch, root, home, env } = project;
    project.write({ '.git/info/exclude': `${FILLER}\n` });
    for (const path of [root, home]) fs.renameSync(path, `${path}-before`);
    const folders = { repository: root, journal: home, workspaces: join(home, 'workspaces') };
    const mounts = Object.values(folders).flatMap((path) => [
      ...['--size', String(DISK_BYTES), '--tmpfs', path],
    ]);
    const words = ['--dev-bind', '/', '/', ...mounts, '--die-with-parent'];
    const child = spawn('bwrap', [...words, process.execPath, TENANT], {
      cwd: scratch,
      env,
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    });
    const exited = once(child, 'exit');
    onTestFinished(async () => {
      if (child.connected) child.disconnect();
      const timer = setTimeout(() => child.kill('SIGKILL'), 10_000);
      await exited.finally(() => clearTimeout(timer));
    });
    const [{ value: pid }] = await once(child, 'message');
    const disks = Object.assign(new SmallDisks(), { project, folders, child });
    disks.inside = `/proc/${pid}/root`;
    await disks.sh(`for path in '${root}' '${home}'; do cp -a "$path-before/." "$path"; done`);
    return disks;
  }

  async #ask(request) {
    this.child.send({ ...request, cwd: this.project.root });
    const [answer] = await once(this.child, 'message');
    return answer;
  }

  async sh(script) {
    const { value, error } = await this.#ask({ script });
    if (error) throw new Error(error.message);
    return value;
  }

  /** Resolves to the plan. A refusal comes with the fields in which a plan gives its reason. */
  async plans(operation, ...args) {
    const { value, error } = await this.#ask({ operation, args });
    return error
      ? { reason_code: error.code, reason: error.message, next_step: error.hint }
      : value;
  }

  fill(disk, { leaving = 0 } = {}) {
    const folder = this.inside + this.folders[disk];
    this.free(disk);
    const { bavail, bsize } = fs.statfsSync(folder);
    try {
      fs.writeFileSync(join(folder, FILLER), Buffer.alloc(Math.max(0, bavail * bsize - leaving)));
    } catch (error) {
      // A plan that is at work took some of the room first.
      if (error.code !== 'ENOSPC') throw error;
    }
  }

  free(disk) {
    fs.rmSync(join(this.inside + this.folders[disk], FILLER), { force: true });
  }

  get litter() {
    return litterOf(this.project, this.inside);
  }
}
