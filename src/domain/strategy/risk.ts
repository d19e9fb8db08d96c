import { globPattern, type PathTest } from '../scope.js';

/** Matches files by name, in any folder. Every file in scope is asked about, so it is one pattern. */
function named(globs: readonly string[]): PathTest {
  const pattern = new RegExp(globs.map((glob) => globPattern(glob).source).join('|'), 's');
  return (path) => pattern.test(path.slice(path.lastIndexOf('/') + 1));
}

const MANIFESTS = [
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
];

const LOCK_FILES = [
  '*.lock',
  '*.lockfile',
  'package-lock.json',
  'npm-shrinkwrap.json',
  'packages.lock.json',
  'pnpm-lock.yaml',
  'bun.lockb',
  'go.sum',
];

const BUILD_AND_DEPLOYMENT = [
  '{.gitlab-ci,.travis,azure-pipelines}.yml',
  'Jenkinsfile',
  'Dockerfile*',
  '{docker-,}compose*.{yml,yaml}',
  'Makefile',
  'CMakeLists.txt',
  'tsconfig*.json',
  '*.tf',
];

const RISKY_FOLDER =
  /(^|\/)(migrations|migrate|\.github\/workflows|\.circleci|\.buildkite|\.ci)(\/|$)/;

const hasRiskyName = named([...MANIFESTS, ...LOCK_FILES, ...BUILD_AND_DEPLOYMENT]);

/** Files that say which dependencies are installed. */
export const declaresDependencies: PathTest = named([...MANIFESTS, ...LOCK_FILES]);

/** Files that much else rests on. Their leaves run one at a time, each on the last one's result. */
export const isRisky: PathTest = (path) => hasRiskyName(path) || RISKY_FOLDER.test(path);
