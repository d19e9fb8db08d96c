// Vitest's global set-up. Under CI it installs the compilers that are missing; elsewhere it says
// what is skipped without them.
import { execFileSync, spawnSync } from 'node:child_process';

const DEBIAN_PACKAGES = { cc: ['gcc', 'libc6-dev'], cargo: ['cargo'] };

const missing = () =>
  Object.keys(DEBIAN_PACKAGES).filter((program) => spawnSync(program, ['--version']).status !== 0);

const packagesOf = (programs) => programs.flatMap((program) => DEBIAN_PACKAGES[program]);

function aptGet(...args) {
  const command = ['env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', '--quiet', ...args];
  const [program, ...rest] = process.getuid() === 0 ? command : ['sudo', '-n', ...command];
  execFileSync(program, rest, { stdio: ['ignore', 2, 2] });
}

export function setup(project) {
  const isCI = !['', 'false', '0'].includes(process.env.CI ?? '');
  if (isCI && missing().length > 0) {
    aptGet('update');
    aptGet('install', '--yes', '--no-install-recommends', ...packagesOf(missing()));
  }
  const absent = missing();
  project.provide('hasCompilers', absent.length === 0);
  if (absent.length === 0) return;
  const need = `test/cli/c-port.test.js needs ${absent.join(' and ')}`;
  if (isCI) throw new Error(`${need}, and the one on PATH does not run.`);
  console.warn(`Skipped: ${need}. Install: sudo apt-get install ${packagesOf(absent).join(' ')}`);
}
