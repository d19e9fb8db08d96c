import { takeCoverage } from 'node:v8';

import { afterAll } from 'vitest';

import { saveWarmCoverage } from './warm-process.js';

// Vitest kills its workers, so they would never write their coverage.
afterAll(() => takeCoverage());
afterAll(saveWarmCoverage);
