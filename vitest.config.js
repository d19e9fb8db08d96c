import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.js'],
    globalSetup: ['test/support/programs.js'],
    setupFiles: ['test/support/coverage.js'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: '100%',
    // Tests load the built package as Node does, so that c8 sees the same files here and in the CLI.
    server: { deps: { external: [/\/dist\//] } },
  },
});
