// Vitest's global set-up. Under CI it installs the programs that are missing; elsewhere it says
// what is skipped without them.
import { execFileSync, spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

// Not in node_modules, which the build may be clearing meanwhile.
const RECENT_GIT = fileURLToPath(new URL('../../.cache/git', import.meta.url));
/** A `PATH` with a git that is newer than Debian's, if one has been installed. */
export const recentGitPath = `${RECENT_GIT}/bin:${process.env.PATH}`;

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
  recentGit: {
    probe: `PATH="$RECENT_GIT/bin:$PATH" git --version | awk -F '[ .]' '{ exit $3 * 100 + $4 < 255 }'`,
    packages: [],
    install: `micromamba create --quiet --yes --prefix "$PWD/.cache/git" --channel conda-forge 'git>=2.55'`,
    /** Debian has no such git, and so cannot supply this either. */
    installer: 'micromamba',
    tests: 'the tests of reftables, hooks in the config and incremental pack indexes',
  },
  agent: {
    probe: 'test -e test/support/acp-real/node_modules/.bin/claude-agent-acp',
    packages: [],
    install: 'npm ci --prefix test/support/acp-real --no-audit --no-fund',
    tests: 'the test with a real outside agent',
  },
};

const succeeds = (script) =>
  spawnSync('sh', ['-c', script], { env: { ...process.env, RECENT_GIT } }).status === 0;
const missing = () => Object.keys(NEEDS).filter((name) => !succeeds(NEEDS[name].probe));
const canInstall = ({ installer }) => !installer || succeeds(`command -v ${installer}`);

function aptGet(...args) {
  const command = ['env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', '--quiet', ...args];
  const [program, ...rest] = process.getuid() === 0 ? command : ['sudo', '-n', ...command];
  execFileSync(program, rest, { stdio: ['ignore', 2, 2] });
}

export function setup(project) {
  const isCI = !['', 'false', '0'].includes(process.env.CI ?? '');
  const wanted = missing()
    .map((name) => NEEDS[name])
    .filter(canInstall);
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
  for (const need of absent.map((name) => NEEDS[name])) {
    const { probe, packages, install, tests } = need;
    if (isCI && canInstall(need)) throw new Error(`\`${probe}\` fails, and ${tests} needs it.`);
    const command = install ?? `sudo apt-get install ${packages.join(' ')}`;
    console.warn(`Skipped: ${tests}. Install: ${command}`);
  }
}
