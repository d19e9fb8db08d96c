import { afterAll } from 'vitest';

import { dumpCoverage } from './coverage-dump.js';
import { saveWarmCoverage } from './warm-process.js';

// Vitest kills its workers, so they would never write their coverage.
afterAll(dumpCoverage);
afterAll(saveWarmCoverage);
