// Installs the dependencies if they are missing or stale, then compiles src/ into dist/, and
// bundles the page and the command. It imports only Node's own modules, to run in a fresh clone.
import { spawnSync } from 'node:child_process';
import { chmodSync, readdirSync, rmSync, statSync } from 'node:fs';

const modifiedMs = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

function run(command, ...args) {
  // Standard output belongs to whatever runs after the build.
  const { status } = spawnSync(command, args, { stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

const compiler = 'node_modules/typescript/bin/tsc';
const isInstalling = process.env.npm_lifecycle_event === 'prepare';
const isStale = modifiedMs('node_modules/.package-lock.json') < modifiedMs('package-lock.json');
// With --global, npm 11 prepares a git URL by linking its temporary clone into the global folder.
const { npm_config_global: isGlobal, _PACOTE_NO_PREPARE_: gitUrls } = process.env;
if (isGlobal === 'true' && gitUrls && !modifiedMs(compiler)) {
  console.error('This npm cannot install a git URL with --global. Take two steps:');
  console.error('  npm pack git+URL && npm install --global ./cleveragents-ts-*.tgz');
  process.exit(1);
}
if (!modifiedMs(compiler) || (isStale && !isInstalling)) {
  // npm hands `--global`, `--dry-run` and `--silent` down to its scripts; none is meant for this install.
  const local = ['--global=false', '--dry-run=false', '--loglevel=error', '--prefix', '.'];
  run('npm', 'ci', ...local, '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
}

const command = 'dist/bin/agents.mjs';
const sources = readdirSync('src', { recursive: true }).map((path) => `src/${path}`);
const charts = readdirSync('visualizations').map((path) => `visualizations/${path}`);
const inputs = ['src', 'tsconfig.json', 'package-lock.json', ...sources, ...charts];
if (inputs.some((path) => modifiedMs(path) > modifiedMs(command))) {
  rmSync('dist', { recursive: true, force: true });
  run(process.execPath, compiler, '--noEmitOnError');
  run(process.execPath, 'scripts/derive.js');
  for (const config of ['scripts/bundle-page.js', 'scripts/bundle-command.js'])
    run(process.execPath, 'node_modules/vite/bin/vite.js', 'build', '--config', config);
  for (const program of ['dist/cli/main.js', command]) chmodSync(program, 0o755);
}
