import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { digestOf } from '../../domain/digest.js';
import { isRunning } from '../machine/processes.js';
import { tryLock } from './lock.js';
import type { Programs } from './programs.js';
import { Snapshots } from './snapshots.js';

const ASK_EVERY_MS = 200;
/** A wish that is older was that of a process which has given up, or died. */
const WISH_LASTS_MS = 5000;

/** The folder of one user's VM. One process holds it at a time, and others can ask it to let go. */
export class Space {
  readonly folder: string;
  /** What a running VM may write. It goes when the VM does. */
  readonly run: string;
  readonly snapshots: Snapshots;

  constructor(
    private readonly programs: Programs,
    vmFolder: string,
    readonly user: string,
  ) {
    this.folder = join(vmFolder, 'users', digestOf(user, 24));
    this.run = join(this.folder, 'run');
    this.snapshots = new Snapshots(programs, this.folder);
  }

  static usersIn(vmFolder: string): string[] {
    const all = join(vmFolder, 'users');
    return (existsSync(all) ? readdirSync(all) : []).flatMap(
      (name) => textOf(join(all, name, 'user')) || [],
    );
  }

  /** The process that holds it. */
  get holder(): number | null {
    const pid = Number(textOf(join(this.folder, 'holder')));
    return pid > 0 && isRunning(pid) ? pid : null;
  }

  get isWanted(): boolean {
    const wish = statSync(join(this.folder, 'wanted'), { throwIfNoEntry: false });
    return wish !== undefined && Date.now() - wish.mtimeMs < WISH_LASTS_MS;
  }

  /** Resolves to the way to let go. `onWait` hears once that it is held. */
  async hold(signal: AbortSignal, onWait?: (holder: number | null) => void): Promise<() => void> {
    const at = (name: string): string => join(this.folder, name);
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    let unlock;
    for (let tries = 0; !(unlock = await tryLock(this.programs, at('lock'))); tries++) {
      if (tries === 0) onWait?.(this.holder);
      writeFileSync(at('wanted'), '');
      await sleep(ASK_EVERY_MS, null, { signal });
    }
    const letGo = (): void => {
      try {
        for (const name of ['run', 'holder']) rmSync(at(name), { recursive: true, force: true });
      } finally {
        unlock();
      }
    };
    try {
      for (const name of ['run', 'wanted']) rmSync(at(name), { recursive: true, force: true });
      this.snapshots.sweep();
      mkdirSync(this.run, { mode: 0o700 });
      writeFileSync(at('user'), this.user);
      writeFileSync(at('holder'), String(process.pid));
      return letGo;
    } catch (error) {
      letGo();
      throw error;
    }
  }
}

function textOf(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}
