import { availableParallelism } from 'node:os';

import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

/** Small files that take long. A first run starts the largest first, and would end on these alone. */
const SLOW = [
  'test/cli/c-port.test.js',
  'test/cli/processes.test.js',
  'test/cli/readme-case.test.js',
  'test/cli/sandbox-processes.test.js',
  'test/docs/examples.test.js',
  'test/library/correction-trees.test.js',
  'test/library/journal-cut.test.js',
  'test/library/ninety-days.test.js',
  'test/library/prediction.test.js',
  'test/services/workspaces.test.js',
  'test/simulation/simulation.test.js',
  'test/vm/guests.test.js',
];

class SlowFirst extends BaseSequencer {
  async sort(files) {
    const isSlow = ({ moduleId }) => SLOW.some((path) => moduleId.endsWith(path));
    return (await super.sort(files)).toSorted((a, b) => isSlow(b) - isSlow(a));
  }
}

export default defineConfig({
  test: {
    include: ['test/**/*.test.js'],
    globalSetup: ['test/support/programs.js'],
    setupFiles: ['test/support/coverage.js'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Many tests wait for a lease or a time-out, and leave a core idle meanwhile.
    maxWorkers: availableParallelism() + 1,
    // A worker loads the product once for all of its files, and keeps its warm processes.
    isolate: false,
    sequence: { sequencer: SlowFirst },
    // Tests load the built package as Node does, so that c8 sees the same files here and in the CLI.
    server: { deps: { external: [/\/dist\//] } },
  },
});
