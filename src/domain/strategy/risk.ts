import { matchGlobs, type PathTest } from '../scope.js';

const anywhere = (names: readonly string[]): string[] => names.map((name) => `**/${name}`);

const MANIFESTS = anywhere([
  'package.json',
  'pnpm-workspace.yaml',
  'Cargo.toml',
  'go.mod',
  'pyproject.toml',
  'setup.{py,cfg}',
  'requirements*.txt',
  'Pipfile',
  'Gemfile',
  'composer.json',
  'pom.xml',
  '{build,settings}.gradle{,.kts}',
  '*.csproj',
  'mix.exs',
]);

const LOCK_FILES = anywhere([
  '*.lock',
  '*.lockfile',
  'package-lock.json',
  'npm-shrinkwrap.json',
  'packages.lock.json',
  'pnpm-lock.yaml',
  'bun.lockb',
  'go.sum',
]);

const BUILD_AND_DEPLOYMENT = anywhere([
  '{migrations,migrate}/**',
  '.github/workflows/**',
  '{.circleci,.buildkite,.ci}/**',
  '{.gitlab-ci,.travis,azure-pipelines}.yml',
  'Jenkinsfile',
  'Dockerfile*',
  '{docker-,}compose*.{yml,yaml}',
  'Makefile',
  'CMakeLists.txt',
  'tsconfig*.json',
  '*.tf',
]);

/** Files that say which dependencies are installed. */
export const declaresDependencies: PathTest = matchGlobs([...MANIFESTS, ...LOCK_FILES]);

/** Files that much else rests on. Their leaves run one at a time, each on the last one's result. */
export const isRisky: PathTest = matchGlobs([...MANIFESTS, ...LOCK_FILES, ...BUILD_AND_DEPLOYMENT]);
