/** Each layer may import from those after it. See docs/architecture.md. */
const LAYERS = [
  'viewer/',
  'cli/',
  'server/',
  'index.ts',
  '(runtime|reader).ts',
  'operations/',
  'actors/',
  'machines/',
  'domain/',
];

const oneOf = (names) => `^src/(${names.join('|')})`;
const forbid = (name, from, to) => ({ name, severity: 'error', from, to });
const atRunTime = { dependencyTypesNot: ['type-only'] };

export default {
  forbidden: [
    ...LAYERS.slice(1).map((layer, index) =>
      forbid(
        'imports-point-one-way',
        { path: oneOf([layer]) },
        { path: oneOf(LAYERS.slice(0, index + 1)) },
      ),
    ),
    forbid(
      'services-know-only-the-domain',
      { path: '^src/services/' },
      { path: oneOf(LAYERS.slice(0, -1)) },
    ),
    forbid(
      'faces-call-the-runtime',
      { path: oneOf(['viewer/', 'cli/', 'server/']) },
      { path: oneOf(['operations/', 'actors/', 'machines/', 'services/']) },
    ),
    forbid(
      'machines-know-no-service',
      { path: oneOf(['machines/', 'domain/']) },
      { path: '^src/services/' },
    ),
    forbid(
      'only-the-runtime-chooses-services',
      { path: oneOf(['operations/', 'actors/']) },
      {
        path: '^src/services/',
        pathNot: '/(journal/journal|workspace/workspace)\\.ts$',
        ...atRunTime,
      },
    ),
    forbid(
      'io-is-for-services',
      { path: oneOf(['operations/', 'actors/', 'machines/', 'domain/']) },
      { path: '^(node:)?(fs|child_process|net|os)(/|$)', dependencyTypes: ['core'] },
    ),
    forbid(
      'the-page-runs-in-a-browser',
      { path: '^src/viewer/' },
      { path: '^src/', pathNot: oneOf(['viewer/', 'domain/']), ...atRunTime },
    ),
    forbid('no-cycles', {}, { circular: true }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
  },
};
