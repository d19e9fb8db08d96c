import { delimiter } from 'node:path';

import { VmUnavailable } from '../../domain/vm.js';
import { runProgram, type ProgramOptions } from '../machine/program.js';
import { findProgram } from '../machine/paths.js';

/** The programs that VMs need, each with the Debian package that has it. */
const PACKAGES = {
  'qemu-system-x86_64': 'qemu-system-x86',
  mke2fs: 'e2fsprogs',
  debugfs: 'e2fsprogs',
  flock: 'util-linux',
  cp: 'coreutils',
  sh: 'dash',
  'apt-get': 'apt',
  'apt-cache': 'apt',
};
export type ProgramName = keyof typeof PACKAGES;

export class Programs {
  readonly env: NodeJS.ProcessEnv;

  constructor(env: NodeJS.ProcessEnv) {
    // Debian keeps mke2fs out of the PATH of all but root.
    this.env = { ...env, PATH: [env.PATH, '/usr/sbin', '/sbin'].join(delimiter), LC_ALL: 'C' };
  }

  find(name: ProgramName): string {
    if (process.platform !== 'linux' || process.arch !== 'x64')
      throw new VmUnavailable('VMs need Linux on x86-64.', 'Use such a machine, or a node on one.');
    const path = findProgram(name, this.env);
    if (path !== undefined) return path;
    const hint = `Install it, as with: sudo apt-get install ${PACKAGES[name]}`;
    throw new VmUnavailable(`VMs need ${name}, which is not on the PATH.`, hint);
  }

  async run(
    name: ProgramName,
    args: readonly string[],
    options: Partial<ProgramOptions> = {},
  ): Promise<string> {
    return (await runProgram(this.find(name), args, { cwd: '/', env: this.env, ...options })).text;
  }
}
