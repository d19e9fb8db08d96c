// Vitest's global set-up. Under CI it installs the programs that are missing; elsewhere it says
// what is skipped without them.
import { execFileSync, spawnSync } from 'node:child_process';

const NEEDS = {
  compilers: {
    probe: 'cc --version && cargo --version',
    packages: ['gcc', 'libc6-dev', 'cargo'],
    tests: 'test/cli/c-port.test.js',
  },
  sandbox: {
    probe: 'bwrap --unshare-pid --unshare-net --ro-bind / / --proc /proc true',
    packages: ['bubblewrap'],
    tests: 'test/cli/sandbox*.test.js',
  },
  toolchains: {
    probe: 'make --version && python3 --version',
    packages: ['make', 'python3'],
    tests: 'the test of toolchains in the sandbox',
  },
  nats: {
    probe: 'PATH="$PATH:/usr/sbin" nats-server --version && openssl version',
    packages: ['nats-server', 'openssl'],
    tests: 'test/cluster/',
  },
  browser: {
    probe: 'command -v "${CHROMIUM:-chromium}"',
    packages: ['chromium', 'fonts-dejavu-core'],
    tests: 'test/viewer/',
  },
  vm: {
    probe: 'qemu-system-x86_64 --version && PATH="$PATH:/usr/sbin" debugfs -V && apt-get --version',
    packages: ['qemu-system-x86', 'e2fsprogs'],
    tests: 'test/vm/guests.test.js',
  },
  signing: {
    probe: 'command -v ssh-keygen',
    packages: ['openssh-client'],
    tests: 'the test of signed commits',
  },
  shells: {
    probe: 'zsh --version && fish --version',
    packages: ['zsh', 'fish'],
    tests: 'the tests of completion in zsh and fish',
  },
  curl: {
    probe: 'curl --version',
    packages: ['curl'],
    tests: "the pages' curl commands in test/docs/",
  },
  agent: {
    probe: 'test -e test/support/acp-real/node_modules/.bin/claude-agent-acp',
    packages: [],
    install: 'npm ci --prefix test/support/acp-real --no-audit --no-fund',
    tests: 'the test with a real outside agent',
  },
};

const missing = () =>
  Object.keys(NEEDS).filter((name) => spawnSync('sh', ['-c', NEEDS[name].probe]).status !== 0);

function aptGet(...args) {
  const command = ['env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', '--quiet', ...args];
  const [program, ...rest] = process.getuid() === 0 ? command : ['sudo', '-n', ...command];
  execFileSync(program, rest, { stdio: ['ignore', 2, 2] });
}

export function setup(project) {
  const isCI = !['', 'false', '0'].includes(process.env.CI ?? '');
  const wanted = missing().map((name) => NEEDS[name]);
  const packages = wanted.flatMap((need) => need.packages);
  if (isCI && packages.length > 0) {
    aptGet('update');
    aptGet('install', '--yes', '--no-install-recommends', ...packages);
  }
  for (const { install } of wanted) {
    if (isCI && install) execFileSync('sh', ['-c', install], { stdio: ['ignore', 2, 2] });
  }
  const absent = missing();
  project.provide('missing', absent);
  for (const { probe, packages, install, tests } of absent.map((name) => NEEDS[name])) {
    if (isCI) throw new Error(`\`${probe}\` fails, and ${tests} needs it.`);
    const command = install ?? `sudo apt-get install ${packages.join(' ')}`;
    console.warn(`Skipped: ${tests}. Install: ${command}`);
  }
}
