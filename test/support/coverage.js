import { takeCoverage } from 'node:v8';

import { afterAll } from 'vitest';

// Vitest kills its workers, so they would never write their coverage.
afterAll(() => takeCoverage());
