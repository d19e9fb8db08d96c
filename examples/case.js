// A case is a published package, a codemod, a test command, and the known answer: which files the
// codemod leaves unchanged, which it changes harmlessly and which it breaks, each tried alone.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual } from 'node:util';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

export const AGENTS = here('../dist/bin/agents.mjs');

export const caseNames = () =>
  readdirSync(here('cases')).map((file) => file.replace(/\.json$/, ''));

export function loadCase(name) {
  const names = caseNames();
  if (names.includes(name)) return JSON.parse(readFileSync(here(`cases/${name}.json`), 'utf8'));
  console.error(`There is no case "${name}". There are: ${names.join(', ')}.`);
  process.exit(2);
}

export const git = (folder, ...args) =>
  execFileSync('git', args, { cwd: folder, encoding: 'utf8' }).trimEnd();

/** Fetches the package into a new `folder`, and makes that a git repository with one commit. */
export function prepare(spec, folder) {
  mkdirSync(folder);
  const run = (program, ...args) =>
    execFileSync(program, args, { cwd: folder, stdio: ['ignore', 'ignore', 2] });
  run('npm', 'pack', spec.package, '--loglevel=error');
  const [tarball] = readdirSync(folder);
  run('tar', 'xzf', tarball, '--strip-components=1', '--no-same-owner');
  // `remove` lists fixtures that fail before any change.
  for (const file of [tarball, ...(spec.remove ?? [])]) rmSync(join(folder, file));

  const manifestFile = join(folder, 'package.json');
  const manifest = JSON.parse(readFileSync(manifestFile, 'utf8'));
  Object.assign(manifest, { devDependencies: spec.devDependencies, scripts: { test: spec.test } });
  writeFileSync(manifestFile, `${JSON.stringify(manifest, null, 2)}\n`);
  const quietly = ['--no-package-lock', '--no-audit', '--no-fund', '--loglevel=error'];
  run('npm', 'install', '--prefix', '.', '--include=dev', '--ignore-scripts', ...quietly);

  writeFileSync(join(folder, '.gitignore'), '/node_modules\n');
  startRepository(folder, `${spec.package} as published`);
}

/** Makes `folder` a git repository. With a `message`, all that is in it becomes the first commit. */
export function startRepository(folder, message) {
  git(folder, 'init', '--quiet', '--initial-branch=main');
  const settings = {
    'user.name': 'demo',
    'user.email': 'demo@example.invalid',
    'commit.gpgSign': 'false',
    // After a large commit git would repack in the background, during whatever is measured next.
    'maintenance.auto': 'false',
  };
  for (const [key, value] of Object.entries(settings)) git(folder, 'config', key, value);
  if (message) commitAll(folder, message);
}

export function commitAll(folder, message) {
  git(folder, 'add', '--all');
  git(folder, 'commit', '--quiet', '--no-verify', '--message', message);
}

export function planArguments({ include, command }) {
  const files = include.flatMap((glob) => ['--files', glob]);
  return [
    'run',
    'Modernize the syntax',
    ...files,
    '--keep-going',
    '--command',
    command,
    '--validate',
    'npm test',
  ];
}

/** What makes the command run in `folder`, with its journal in `home`. */
export function optionsFor({ folder, home }) {
  return { cwd: folder, env: { ...process.env, CLEVERAGENTS_HOME: home } };
}

/** Runs the real command to its end. */
export function agents(place, args, stdio = 'pipe', nodeFlags = []) {
  return spawnSync(process.execPath, [...nodeFlags, AGENTS, ...args], {
    ...optionsFor(place),
    stdio,
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
}

const jsonOf = (place, ...args) => JSON.parse(agents(place, [...args, '--format', 'json']).stdout);

export const newestPlan = (place) => jsonOf(place, 'plan', 'list')[0];

/** How the newest plan, and the commit that it made, differ from the known answer. */
export function differences(spec, place, exitCode) {
  const plan = newestPlan(place);
  if (!plan) return ['no plan was made'];
  const leavesOf = (node) => (node.kind === 'leaf' ? [node] : node.children.flatMap(leavesOf));
  const leaves = leavesOf(jsonOf(place, 'plan', 'tree', plan.id));
  const filesWhere = (matches) => leaves.filter(matches).flatMap(({ files }) => files);
  const comparisons = {
    'exit code': [[exitCode], [3]],
    'applied files': [
      git(place.folder, 'diff', '--name-only', plan.base_commit, 'HEAD').split('\n'),
      spec.passing,
    ],
    'unchanged files': [filesWhere(({ outcome }) => outcome === 'unchanged'), spec.unchanged],
    'failed files': [filesWhere(({ state }) => state === 'ERRORED'), spec.failing],
    'failures with output': [
      plan.failures.filter(({ output }) => output).map(({ title }) => title),
      spec.failing,
    ],
    'uncommitted files': [[git(place.folder, 'status', '--porcelain')], ['']],
  };
  return Object.entries(comparisons)
    .filter(([, [found, known]]) => !isDeepStrictEqual(found.toSorted(), known.toSorted()))
    .map(
      ([what, [found, known]]) =>
        `${what}: expected ${known.join(' ')}, and found ${found.join(' ')}`,
    );
}

export const quote = (word) =>
  /^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

export const howToLookAround = ({ folder, home }) => `To look around:
  cd ${quote(folder)}
  export CLEVERAGENTS_HOME=${quote(home)}
  alias agents=${quote(AGENTS)}`;
