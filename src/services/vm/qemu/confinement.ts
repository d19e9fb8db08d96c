import { realpathSync } from 'node:fs';
import { dirname } from 'node:path';

import { runProgram } from '../../machine/program.js';
import { findProgram } from '../../machine/paths.js';
import type { Launch } from './command-line.js';

const SYSTEM = ['/usr', '/bin', '/lib', '/lib64', '/etc/ld.so.cache'];
const readOnly = (paths: readonly string[]): string[] =>
  paths.flatMap((path) => ['--ro-bind-try', path, path]);
const ISOLATION = [
  ...['--unshare-all', '--cap-drop', 'ALL', '--dev', '/dev', '--proc', '/proc'],
  ...readOnly(SYSTEM),
];

/** Resolves to bubblewrap, if it works here. */
export async function findConfinement(env: NodeJS.ProcessEnv): Promise<string | null> {
  const program = findProgram('bwrap', env);
  if (program === undefined) return null;
  return runProgram(program, [...ISOLATION, '/bin/sh', '-c', ':'], { cwd: '/', env }).then(
    () => program,
    () => null,
  );
}

/** A guest that broke out of QEMU would find the system's programs, the image and its own disk. */
export function confined(bubblewrap: string, qemu: string, launch: Launch): string[] {
  const { image, folder, network, hasKvm, purpose } = launch;
  // Its libraries and its firmware are beside its folder, which must not open a home.
  const prefix = dirname(dirname(realpathSync(qemu)));
  const own =
    prefix === '/usr'
      ? []
      : ['bin', 'lib', 'libexec', 'share/qemu'].map((name) => `${prefix}/${name}`);
  return [
    ...[bubblewrap, ...ISOLATION, ...readOnly(own)],
    ...(network ? ['--share-net', ...readOnly(['/etc/resolv.conf'])] : []),
    ...(hasKvm ? ['--dev-bind', '/dev/kvm', '/dev/kvm'] : []),
    ...[purpose === 'build' ? '--bind' : '--ro-bind', image, image],
    ...['--bind', folder, folder, '--remount-ro', '/', '--chdir', folder, '--', realpathSync(qemu)],
  ];
}
